// What the pages ask and are told. The browser's bundle includes this file, so it imports only types.
import type { Ending, Stage } from "../../../core/audit-labels.ts";
import type { StepResult, TrialResult } from "../../../core/result.ts";
import type { Trace } from "../../../core/trace.ts";
import type { Entry } from "../../report/report.ts";
import type { Section } from "../../report/sections.ts";
import type { TaskBrief } from "../source.ts";

export interface Answers {
  overview: Overview;
  trials: Listing;
  trial: TrialPage;
  task: TaskPage;
}

/** Relative to the page. It is also the key of an answer in the offline file. */
export function addressOf(question: keyof Answers, board?: string, name?: string): string {
  const query = new URLSearchParams({ ...(board && { board }), ...(name && { name }) }).toString();
  return `api/${question}${query && `?${query}`}`;
}

export interface Overview {
  boards: BoardSummary[];
  problems: string[];
  links: { text: string; href: string }[];
}

export interface BoardSummary {
  id: string;
  title: string;
  notes: string[];
  columns: readonly string[];
  /** Best first. */
  entries: NamedEntry[];
  /** The keys of the entries that can lead: not a smoke test, nor an agent that saw a solution. */
  ranked: string[];
  /** Whether those ran different tasks. */
  isUneven: boolean;
  baselines: Entry[];
  slices: Section[];
  findings: { text: string; evidence: string | null; trial: string; step: string }[];
  counts: { tasks: number; trials: number; unfinished: number; unsolved: number };
  /** Which of the pages that only some benchmarks fill have something to show. */
  has: { steps: boolean; dev: boolean };
}

export interface NamedEntry extends Entry {
  /** Its name in links, which holds while ranks change. */
  key: string;
  /** Its place in the source's order, so that it keeps its colour. */
  order: number;
}

export interface Listing {
  tasks: { name: string; labels: Record<string, string> }[];
  trials: TrialRow[];
}

export interface TrialRow
  extends Pick<TrialResult, "task" | "attempt" | "status" | "score" | "tag" | "cost_usd" | "minutes"> {
  key: string;
  entry: string;
  steps: { id: string; status: StepResult["status"]; ending?: Ending; stage?: Stage }[];
  /** A commission's points on the cases that its builder could submit against, and on the others. */
  points?: { dev: number; heldOut: number };
}

export interface TrialPage {
  trial: TrialResult;
  entry: string;
  steps: StepEvidence[];
  /** Why some evidence may be missing. */
  withheld: string | null;
}

export interface StepEvidence {
  message: string | null;
  diff: string | null;
  trace: Trace | null;
  tests: TestGroup[];
  logs: { name: string; text: string }[];
}

export interface TestGroup {
  name: string;
  passed: number;
  total: number;
  /** Those whose names are known, failures first. */
  tests: { name: string; passed: boolean; note: string }[];
}

export interface TaskPage {
  brief: TaskBrief | null;
  withheld: string | null;
}
