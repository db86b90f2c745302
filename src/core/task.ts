import type { CaseGrading, CaseRun, Commission, ExternalHarness } from "./commission.ts";
import type { Provenance } from "./dataset.ts";
import type { Files, Folder } from "./files.ts";
import type { Gold } from "./gold.ts";
import type { Sequel } from "./sequel.ts";
import type { Setup } from "./setup.ts";

export type Env = Record<string, string>;

/** A public network has no link-local addresses, but for those that the user has allowed. */
export type Network =
  { mode: "public"; linkLocal?: string[] } | { mode: "no-network" } | { mode: "allowlist"; hosts: string[] };

export type System =
  | { kind: "machine" }
  | {
      kind: "image";
      name: string;
      /** A bash script that root runs on the image once. What it changes is in no snapshot. */
      preparation?: string;
      /** For an entrypoint such as `bash -c`, which does not run its arguments as one command. */
      dropsEntrypoint?: true;
    }
  | { kind: "dockerfile"; context: Folder };

export interface Resources {
  cpus?: number;
  memoryMb?: number;
  storageMb?: number;
  gpus?: number;
  tpu?: string;
}

export interface Healthcheck {
  command: string;
  intervalSec: number;
  timeoutSec: number;
  startPeriodSec: number;
  startIntervalSec: number;
  retries: number;
}

export interface Compose {
  folder: Folder;
  file: string;
  sidecars: string[];
  /** Whether the file gives `main` an image or a build. */
  definesMain: boolean;
}

/** What a sandbox is made from. */
export interface Environment {
  os: "linux" | "windows";
  system: System;
  /** Copied to the working directory before anything runs. */
  files?: Folder;
  setup?: Setup;
  /** Laid over the root, lowest first. A `setup` becomes these. */
  layers?: Folder[];
  /** Paths that must look empty, where the sandbox would show this machine's own. A `setup` adds these. */
  hidden?: string[];
  compose?: Compose;
  workdir?: string;
  /** Accounts to create where the task brings no image. The first owns the working directory. */
  users: string[];
  env: Env;
  /** The policy outside any phase. */
  network: Network;
  resources: Resources;
  healthcheck?: Healthcheck;
  buildTimeoutSec: number;
}

/** The parts of an environment that decide its files. */
export type EnvironmentSource = Pick<
  Environment,
  "system" | "files" | "setup" | "compose" | "workdir" | "users"
>;

/** The user, variables, network and time limit with which an agent or a probe runs. */
export interface Phase {
  user?: string;
  /** `null` is no limit. */
  timeoutSec: number | null;
  network: Network;
  env: Env;
}

export type McpServer = { name: string } & (
  | { transport: "stdio"; command: string; args: string[] }
  | { transport: "sse" | "streamable-http"; url: string; headers: Env }
);

/** A path that is kept after a turn, and handed to sealed probes. */
export interface Artifact {
  source: string;
  destination: string;
  /** GNU tar patterns, matched on names that start with `./`. */
  exclude: string[];
  /** A sidecar's name; the agent's own sandbox when absent. */
  service?: string;
}

/** A command that saves state into a file just before artifacts are collected. */
export interface CollectHook {
  command: string;
  service?: string;
  user?: string;
  timeoutSec: number;
}

/** A verifier's command. It runs in a sandbox, and leaves its evidence in /logs/verifier for a scorer to read. */
export interface Probe extends Phase {
  /**
   * `shared` runs in the agent's sandbox, beside its services. `sealed` runs in a separate, fresh sandbox that gets
   * only the artifacts.
   */
  place: { kind: "shared" } | { kind: "sealed"; environment: Environment };
  /** Laid over each other at /tests. Empty where the image holds the tests. */
  tests: Files[];
  /** In a commission, the delivery runs on a case before `command` reads its output. */
  first?: CaseRun;
  /** An artifact's destination. Where that is missing or empty the probe is not run, and the scorer reads the artifacts. */
  needs?: string;
  command: string;
}

export interface Check {
  id: string;
  visibility: "dev" | "held-out";
  /** `null` where the scorer needs only the agent's final message and the artifacts. */
  probe: Probe | null;
  /** The name of one of the benchmark's scorers. */
  scorer: string;
  /** JSON for the scorer, such as the names of the tests that must pass. No sandbox sees it. */
  data?: unknown;
  /**
   * Makes the check informational: it is reported under its id in the step's detail, and does not decide whether the
   * step passes.
   */
  aside?: {
    /** Also reports, as `untouched_score`, what it gives where nothing was done. A run measures that once. */
    withUntouched: boolean;
  };
}

/** A command of the agent's, which runs a probe on the artifacts as they are then. It prints the probe's reply.txt. */
export interface ProbeTool {
  name: string;
  probe: Probe & { place: { kind: "sealed" } };
  /** The folder in the agent's sandbox that is replaced by the probe's folder `files`. */
  filesTo: string;
}

/**
 * An artifact that a hook fills with git's patch of the working directory. The engine writes it again from the files
 * themselves, since git leaves some out and converts others. It is in no digest, so stored trials keep their ids.
 */
export interface DeliveredPatch {
  path: string;
  /** Whether the verifier applies it to the starting files, or to git's index, which lacks the untracked ones. */
  appliesTo: "files" | "index";
  /** Set where the agent has other guidance than the verifier, so that a change to it would not apply. */
  omitsGuidance?: boolean;
}

export interface Step {
  id: string;
  instruction: string;
  /** Copied over the working directory, and then `command` runs, before the agent's turn. */
  setup?: { files?: Files; command?: string };
  healthcheck?: Healthcheck;
  agent: Phase;
  /** Placed at /solution for the oracle, and for no other agent. */
  solution?: {
    files: Files;
    env: Env;
    /** Run by root, to copy to /solution what the image holds and `setup` then removes. */
    beforeSetup?: string;
  };
  tools?: ProbeTool[];
  gold?: Gold;
  commission?: Commission;
  marking?: CaseGrading;
  handover?: ExternalHarness;
  collect: CollectHook[];
  artifacts: Artifact[];
  patch?: DeliveredPatch;
  checks: Check[];
  /** The least rewards, by key, at which later steps still run. */
  gate?: Record<string, number>;
}

/** Steps in one persistent workspace. Plain data, so that it can be hashed and sent elsewhere. */
export interface Task {
  name: string;
  benchmark: string;
  /** The folder or file that it came from, which no sandbox may see. */
  source: string;
  /** The dataset that it came from, if the source is a file or a dataset's name. */
  dataset?: Provenance;
  labels: Record<string, string>;
  /** Why it is unfair, if it is. Such a task runs only when it is asked for. */
  flags?: string[];
  sequel?: Sequel;
  environment: Environment;
  /** Only the agent's final message counts, so a model can answer with no tool and no sandbox. */
  textOnly?: boolean;
  mcpServers: McpServer[];
  skillsDir?: string;
  steps: Step[];
  /** How the steps' scores become the trial's. */
  scoring: "mean" | "final";
  /** Why it can be listed but not run, with the fix. */
  refusal?: string;
  /** Where each `${VARIABLE}` is written, as `file:line`, for messages. */
  variablePlaces: Record<string, string>;
}

export function probesOf(task: Task): Probe[] {
  return task.steps.flatMap((step) =>
    [...step.checks, ...(step.tools ?? [])].flatMap(({ probe }) => probe ?? []),
  );
}

/** An environment, with every phase that runs in it. */
export interface EnvironmentUse {
  environment: Environment;
  phases: Phase[];
}

export function environmentUses(task: Task): [own: EnvironmentUse, ...sealed: EnvironmentUse[]] {
  const probes = probesOf(task);
  const shared = probes.filter((probe) => probe.place.kind === "shared");
  return [
    { environment: task.environment, phases: [...task.steps.map((step) => step.agent), ...shared] },
    ...probes.flatMap((probe) =>
      probe.place.kind === "sealed" ? [{ environment: probe.place.environment, phases: [probe] }] : [],
    ),
  ];
}

export function networksOf({ environment, phases }: EnvironmentUse): Network[] {
  return [environment.network, ...phases.map((phase) => phase.network)];
}

export function withoutGates(task: Task): Task {
  return { ...task, steps: task.steps.map((step) => ({ ...step, gate: undefined })) };
}
