import { attempt } from "./attempt.ts";
import { grade } from "./grade.ts";
import type { Trial } from "./trial.ts";
import { verdictOf } from "./verdict.ts";

/** Each phase does only what the trial's record lacks, so running it again finishes it and repeats nothing. */
export async function runTrial(trial: Trial): Promise<void> {
  trial.store.append({ type: "started" });
  await attempt(trial);
  await grade(trial);
  trial.store.append({ type: "finished", verdict: verdictOf(trial.task, trial.store.record) });
}
