import type { Agent, ModelAccess } from "../core/agent.ts";
import type { Scorer, Scoring } from "../core/benchmark.ts";
import { Breakdown, isHalt, messageOf } from "../core/errors.ts";
import type { ListedFile } from "../core/files.ts";
import type { Judge } from "../core/judge.ts";
import type { Memo } from "../core/memo.ts";
import type { Gateway, ModelChoice } from "../core/model.ts";
import type { Outcome } from "../core/outcome.ts";
import type { SandboxProvider } from "../core/sandbox.ts";
import type { Search } from "../core/search.ts";
import type { Secrets } from "../core/secrets.ts";
import type { TrialStore } from "../core/store.ts";
import type { Step, Task } from "../core/task.ts";
import type { VariantName } from "../core/variant.ts";
import type { Kept } from "./kept.ts";

/** What a large folder of the base holds, as far as an artifact's rules care. */
export interface Survey {
  folder: ListedFile;
  links: Map<string, string>;
  /** The topmost paths that the artifact's patterns leave out. */
  excluded: string[];
}

/** What a trial's phases work with. All that they tell each other goes through `store`. */
export interface Trial {
  task: Task;
  agent: Agent;
  model: ModelChoice | null;
  route: Pick<ModelAccess, "provider" | "wire" | "bySubscription">;
  effort: string | null;
  variant: readonly VariantName[];
  /** The most model calls in a step, and the most dollars in all. */
  maxTurns?: number;
  trialBudget?: number;
  /** Whether each step goes on with the conversation of the step before. */
  resumeTrajectory?: boolean;
  sandboxes: SandboxProvider;
  gateway: Gateway;
  judges: Judge[];
  scorers: Readonly<Record<string, Scorer>>;
  store: TrialStore;
  secrets: Secrets;
  /** What each verifier gives on an untouched environment. The trials of a run share the answers. */
  controls: Memo<Scoring>;
  kept: Kept;
  /** What the base has below each large artifact. The trials of a run share these too. */
  surveys: Map<string, Promise<Survey | null>>;
  /** What only some tasks reach for: a search provider, and this machine in place of a sandbox or inside one. */
  outside: { search: Search; host(): Promise<SandboxProvider>; bubblewrap(): Promise<SandboxProvider> };
  /** Stops the trial, which is then unfinished. */
  signal: AbortSignal;
}

/** A stopped run or a halt. It is no outcome and no reason to try again: the trial stays unfinished. */
export function isInterruption({ signal }: Trial, error: unknown): boolean {
  return signal.aborted || isHalt(error);
}

/** The outcome for a breakdown. An interruption passes through. */
export function errorOutcome(trial: Trial, error: unknown): Outcome {
  if (isInterruption(trial, error)) throw error;
  return {
    status: "error",
    tag: error instanceof Breakdown ? error.tag : "HARNESS_ERROR",
    message: messageOf(error),
  };
}

export async function recordOutcome({ store }: Trial, step: Step, outcome: Outcome): Promise<void> {
  await store.folder(step.id).write("outcome.json", `${JSON.stringify(outcome, null, 2)}\n`);
  store.append({ type: "graded", step: step.id, outcome });
}
