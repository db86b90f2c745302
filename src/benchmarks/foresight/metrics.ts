import { describeMetrics, HIGHER_SHARE } from "../../core/metric-info.ts";
import { type Metric, passValue, type TrialResult } from "../../core/result.ts";
import { shareOfTrials } from "../../lib/stats/trials.ts";
import { RESOLVE_RATES, strictNotes, strictValue } from "../shared/patches/strict-score.ts";
import { ANTICIPATION } from "./score.ts";

export const FORESIGHT_METRIC_INFO = {
  ...RESOLVE_RATES,
  ...describeMetrics(HIGHER_SHARE, {
    foresight_resolve_rate: "The share of trials that also pass every test of the later fix.",
    strict_foresight_resolve_rate:
      "The foresight resolve rate, without passes that only the published rule gives.",
    anticipation_score: "The mean share of the later fix's tests that pass.",
    anticipation_if_resolved: "The anticipation score of the trials that resolved their task.",
  }),
};

interface Anticipation {
  status: "passed" | "failed";
  score: number;
  strict?: boolean;
  untouched_score?: number | null;
}

function anticipationOf({ detail }: TrialResult): Anticipation | undefined {
  return detail[ANTICIPATION] as Anticipation | undefined;
}

const scoreOf = (trial: TrialResult): number | null => anticipationOf(trial)?.score ?? null;
const foresaw = (trial: TrialResult): number => Number(anticipationOf(trial)?.status === "passed");

export function foresightMetrics(trials: TrialResult[]): Record<string, Metric> {
  const resolved = trials.filter(({ status }) => status === "passed");
  return {
    resolve_rate: shareOfTrials(trials, passValue),
    foresight_resolve_rate: shareOfTrials(trials, (trial) => passValue(trial) && foresaw(trial)),
    anticipation_score: shareOfTrials(trials, scoreOf),
    anticipation_if_resolved: shareOfTrials(resolved, scoreOf),
    strict_resolve_rate: shareOfTrials(trials, strictValue),
    strict_foresight_resolve_rate: shareOfTrials(
      trials,
      (trial) => strictValue(trial) && foresaw(trial) && Number(anticipationOf(trial)?.strict !== false),
    ),
  };
}

/** Doing nothing can avoid a defect that PR1 brought in. */
export function nopBaseline(trials: TrialResult[]): Record<string, Record<string, Metric>> {
  const metric = shareOfTrials(trials, (trial) => anticipationOf(trial)?.untouched_score ?? null);
  return metric.value === null ? {} : { nop: { anticipation_score: metric } };
}

/** Flagged passes of PR1's tests, and of PR2's. */
export function foresightNotes(trials: TrialResult[]): string[] {
  const later = trials.flatMap((trial) => {
    const own = anticipationOf(trial);
    return own
      ? [{ ...trial, task: `the anticipation of ${trial.task}`, status: own.status, detail: { ...own } }]
      : [];
  });
  return strictNotes([...trials, ...later]);
}
