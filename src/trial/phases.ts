import { attempt } from "./attempt.ts";
import { grade } from "./grade.ts";
import type { Trial } from "./trial.ts";
import { verdictOf } from "./verdict.ts";

/** Each phase does only what the trial's record lacks, so running it again finishes it and repeats nothing. */
export async function runTrial(trial: Trial): Promise<void> {
  trial.store.append({ type: "started" });
  await attempt(trial);
  await grade(trial);
  finish(trial);
}

/** Grades what is stored, and calls no agent. A trial that still lacks a turn stays unfinished. */
export async function regradeTrial(trial: Trial): Promise<void> {
  const errored = [...trial.store.record.steps].filter(([, { outcome }]) => outcome?.status === "error");
  trial.store.append({ type: "reopened", steps: errored.map(([id]) => id) });
  await grade(trial);
  finish(trial);
}

function finish({ task, store }: Trial): void {
  const verdict = verdictOf(task, store.record);
  if (verdict) store.append({ type: "finished", verdict });
}
