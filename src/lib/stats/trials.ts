import { type Estimate, share } from "./estimates.ts";

/** The mean of one value from 0 to 1 for each trial. */
export function shareOfTrials<Trial extends { task: string }>(
  trials: Trial[],
  read: (trial: Trial) => number | null,
): Estimate {
  return share(trials.map((trial) => ({ task: trial.task, value: read(trial) })));
}
