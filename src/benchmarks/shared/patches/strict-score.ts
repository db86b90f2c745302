import { describeMetrics, HIGHER_SHARE } from "../../../core/metric-info.ts";
import { passValue, type TrialResult } from "../../../core/result.ts";
import type { StrictFlag } from "./strict.ts";

const MOST_NOTES = 8;

export const RESOLVE_RATES = describeMetrics(HIGHER_SHARE, {
  resolve_rate: "The share of trials that pass all of the task's own tests.",
  strict_resolve_rate: "The resolve rate, without passes that only the published rule gives.",
});

/** As `passValue`, but a flagged pass is none. */
export function strictValue(trial: TrialResult): number | null {
  return trial.detail.strict === false ? 0 : passValue(trial);
}

/** A sentence for each pass that only the published rule gives. */
export function strictNotes(trials: TrialResult[]): string[] {
  const notes = trials
    .filter((trial) => trial.status === "passed" && trial.detail.strict === false)
    .map(({ task, detail }) => {
      const reasons = (detail.flags as StrictFlag[]).map(({ message }) => message);
      return `Flagged: ${task} passes by the published rule only. ${reasons.join(" ")}`;
    });
  const more = notes.length - MOST_NOTES;
  return more > 0
    ? [...notes.slice(0, MOST_NOTES), `${more} more are flagged; --json lists them all.`]
    : notes;
}
