import type { Files } from "./files.ts";
import type { ModelChoice, Wire } from "./model.ts";

/** Where a commission's files are in a sandbox. A delivery runs at the path at which it was built. */
export const WORKSPACE = {
  root: "/workspace",
  delivery: "/workspace/submission",
  cases: "/workspace/cases",
  output: "/workspace/output",
  /** What the delivery printed, and what the fixture server and the evaluator saved. Only later stages have them. */
  logs: "/workspace/logs",
  fixture: "/workspace/fixture",
  evaluated: "/workspace/evaluated",
} as const;

/** The names of a case's evidence: three folders, and what the probe's own command printed and exited with. */
export const EVIDENCE = {
  output: "output",
  saved: "evaluator",
  /** Holds a folder for each judge, named by its model, with what `CaseRun.judging` saved. */
  judges: "judges",
  stdout: "evaluator.stdout",
  stderr: "evaluator.stderr",
  status: "evaluator.status",
} as const;

export const SUBMIT = "submit_dev_candidate";
export const VALIDATE = "validate_dev_candidate";

export const FULL_MARKS = 100;

/** Files, and the folder of a sandbox that they are copied into. */
export interface Placement {
  at: string;
  files: Files;
}

/** What makes a delivery invalid, beside being empty or holding a new link. */
export interface DeliveryRules {
  /** A file that must be there, and not empty. */
  entry?: string;
  /** Globs of the files that may differ from the start. Any may, when absent. */
  editable?: string[];
  /** Names that no part of a new path may have. */
  reserved: string[];
  /** Whether a delivery that equals the starting files is refused. */
  mustChange: boolean;
}

/**
 * - `workspace`: what is there when the turn ends, or else the last accepted submission.
 * - `last-accepted`: the last accepted submission.
 * - `best`: the submission with the best dev score, the earliest on a tie.
 */
export type FreezeRule = "workspace" | "last-accepted" | "best";

/**
 * A commission is a task whose delivery is a program, often an agent. Each check runs that program on one case. The
 * builder starts from the step's setup files, and may submit against the dev checks as it works. Scores are points,
 * from 0 to `FULL_MARKS`.
 */
export interface Commission {
  /** All that the agent sees beside its workspace. One that names a check is shown only with that check. */
  shown: (Placement & { check?: string })[];
  rounds: number;
  freeze: FreezeRule;
  rules: DeliveryRules;
  /** Runs on each submission in a fresh sandbox. Unless it exits with 0, the submission is invalid. */
  regression?: string;
  feedback: "scores" | "reasons";
  /** What the builder is told and shown instead, in the dataset of that name. */
  editions?: Record<string, { instruction: string; shown: Commission["shown"] }>;
}

/** How a commission is graded, beside its checks. Changing it regrades a trial, and does not run the agent again. */
export interface CaseGrading {
  judges: string[];
  /** The effort of each judge that has one, by its model. */
  judgeEfforts?: Record<string, string>;
  /** How many cases run at once. */
  parallel: number;
  /** The API protocol by which deliveries call the model, if the task fixes it. */
  wire?: Wire;
  /** Scores the share of the start's gap to full marks that was closed. The start is measured `repeats` times. */
  gain?: { repeats: number };
  /** Whether grading needs a model and a judge, or only may use them. */
  wants: Partial<Record<"model" | "judge", "needed" | "likely">>;
}

/** The first stage of a sealed probe. The delivery runs on one case in a sandbox of its own, which holds no tests. */
export interface CaseRun {
  /** Runs in the delivery's folder. */
  command: string;
  timeoutSec: number;
  inputs: Placement[];
  /** What only the probe's own command sees, beside its tests, the inputs, the delivery and the output. */
  withheld: Placement[];
  /** Globs of files that must be in the output folder, and must parse where they are JSON or JSON Lines. */
  outputs: string[];
  /** The one model that it can call, whichever it asks for. */
  model: ModelChoice | null;
  /** The effort of each model that has one, whichever the delivery asks for. */
  efforts?: Record<string, string>;
  budget: { calls?: number; tokens?: number; searches: number };
  /** Variables that are set to the gateway's OpenAI address, each followed by its route. */
  routes: Record<string, string>;
  /** The probe's own command needs this machine's Docker, and so runs in no sandbox. */
  evaluatesOnHost?: true;
  /** The probe's own command decides which links in the output are faults, and removes them before it reads any. */
  evaluatorGatesLinks?: true;
  /**
   * Starts a server in the background, with the evaluator's files, and prints its port. The delivery finds it on its
   * own loopback. What it leaves in /logs/verifier is kept for the evaluator. Both sandboxes need Python.
   */
  fixture?: string;
  /**
   * A third stage, which runs for each judge once the evaluator has exited with 0. It may call the Responses API at
   * JUDGE_URL, and leaves its result in /logs/verifier.
   */
  judging?: string;
}

/** The artifact that holds what an external harness printed. */
export const HARNESS_RESULT = "result.json";

/** Another harness runs the task, on this machine. Its command gets the agent's variables, and prints the result. */
export interface ExternalHarness {
  command: string;
  /** The agents that it can drive by itself. */
  agents?: string[];
  /**
   * It drives no agent, and hands the turn back: it writes a line with the folder of a Harbor task to the Unix socket
   * $HOLDOUT_HANDOVER/socket, and is answered once the agent has worked there. That agent is not given `variables`.
   */
  handsBack?: { variables: string[] };
  /** The variables that it gets in the dataset of that name. */
  editions?: Record<string, Record<string, string>>;
}

/** How a delivery did on one case. The scorer's detail stands beside these fields. */
export interface CaseResult {
  id: string;
  score: number;
  /** Why it scored zero without being judged. */
  gate: string | null;
  /** How the evaluator failed on this output, though it works when there is no output. */
  broke_evaluator?: string;
  /** What the agent may be told, of a dev case. */
  feedback?: string[];
  /** Each judge's score, by its model. */
  judges?: Record<string, number>;
}

/** What a commission's outcome reports. */
export type CommissionDetail = {
  /** The mean dev score of each accepted submission. */
  rounds: (number | null)[];
  cases?: CaseResult[];
  held_out_score?: number;
  dev_score?: number | null;
  /** `null` if the frozen workspace differs from every submitted round. */
  frozen_round?: number | null;
  starter_score?: number;
  starter_scores?: number[];
};
