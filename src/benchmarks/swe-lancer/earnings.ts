import { describeMetrics, HIGHER_SHARE, type MetricInfo } from "../../core/metric-info.ts";
import { type Metric, passValue, type TrialResult } from "../../core/result.ts";
import { mean, share } from "../../lib/stats/estimates.ts";

const EARNINGS: MetricInfo = { unit: "dollars", better: "higher" };

export const METRIC_INFO: Record<string, MetricInfo> = {
  ...describeMetrics(HIGHER_SHARE, {
    accuracy: "The share of trials that passed.",
    strict_accuracy: "The accuracy, without passes that only the published rule gives.",
  }),
  ...describeMetrics(EARNINGS, {
    earned: "The sum of each task's price times the share of its attempts that passed.",
    strict_earned: "The earnings, without passes that only the published rule gives.",
  }),
};

/** One try at a priced task. `success` is its chance of passing, or `null` if it is unscored. */
export interface PricedAttempt {
  task: string;
  price: number;
  success: number | null;
}

/** The price is a label, so that it is known also for a trial that had an error. */
export function toPricedAttempt(trial: TrialResult): PricedAttempt {
  return { task: trial.task, price: Number(trial.labels.price), success: passValue(trial) };
}

export function accuracyAndEarnings(tries: PricedAttempt[]): Record<"accuracy" | "earned", Metric> {
  return {
    accuracy: share(tries.map(({ task, success }) => ({ task, value: success }))),
    earned: earned(tries),
  };
}

/** Each task pays once, in proportion to its attempts that passed, so more attempts do not earn more. */
function earned(tries: PricedAttempt[]): Metric {
  // A table of scores may give no prices.
  if (tries.some(({ price }) => Number.isNaN(price))) return mean([]);
  const { value, ci } = total(tries);
  const excluded = tries.filter(({ success }) => success === null).length;
  const assuming = (outcome: number): number =>
    total(tries.map((each) => ({ ...each, success: each.success ?? outcome }))).value ?? 0;
  return {
    value,
    ci,
    n: tries.length - excluded,
    excluded,
    ...(excluded > 0 && { range: [assuming(0), assuming(1)] }),
  };
}

function total(tries: PricedAttempt[]): Pick<Metric, "value" | "ci"> {
  const payouts = new Map<string, number[]>();
  for (const { task, price, success } of tries)
    if (success !== null) payouts.set(task, [...(payouts.get(task) ?? []), price * success]);
  const { value, ci } = mean(
    [...payouts].map(([task, paid]) => ({
      task,
      value: paid.reduce((sum, each) => sum + each) / paid.length,
    })),
  );
  const summed = (average: number): number => Math.round(average * payouts.size * 100) / 100;
  return { value: value === null ? null : summed(value), ci: ci && [summed(ci[0]), summed(ci[1])] };
}
