import { stepsThatLostServices } from "../../core/reducer.ts";
import { attempt } from "./attempt.ts";
import { controlFailures, grade } from "./grade.ts";
import type { Trial } from "./trial.ts";
import { verdictOf } from "./verdict.ts";

/** Each phase does only what the trial's record lacks, so running it again finishes it and repeats nothing. */
export async function runTrial(trial: Trial): Promise<void> {
  recordStart(trial);
  await takeTurns(trial);
  await gradeAndFinish(trial);
}

/** Takes the turns that the trial lacks, and takes again those that failed only because a restart ended their services. */
export async function takeTurns(trial: Trial): Promise<void> {
  const { record } = trial.store;
  const hadServices = [...record.steps.values()].some(({ delivered }) => delivered?.delivery.hadServices);
  await attempt(trial);
  // A restart ends the agent's services, and only grading shows whether a step needed them.
  if (hadServices) await grade(trial);
  if (hadServices && stepsThatLostServices(record).length > 0) {
    recordStart(trial);
    await attempt(trial);
  }
}

/** Grades what is stored, and calls no agent. A trial that still lacks a turn stays unfinished. */
export async function regradeTrial(trial: Trial): Promise<void> {
  reopenErrors(trial);
  await gradeAndFinish(trial);
}

export function recordStart({ store }: Trial): void {
  store.append({ type: "started" });
}

export function reopenErrors({ store }: Trial): void {
  const errored = [...store.record.steps].filter(([, { outcome }]) => outcome?.status === "error");
  store.append({ type: "reopened", steps: errored.map(([id]) => id) });
}

export async function gradeAndFinish(trial: Trial): Promise<void> {
  const { task, store } = trial;
  await grade(trial);
  const verdict = verdictOf(task, store.record);
  if (!verdict || store.record.verdict) return;
  await controlFailures(trial);
  store.append({ type: "finished", verdict });
}
