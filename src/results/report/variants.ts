import { type Metric, stepValue, type TrialResult } from "../../core/result.ts";
import { startsFromReference } from "../../core/variant.ts";
import { variantsIn } from "../../engine/variants/registry.ts";
import { mean } from "../../lib/stats/estimates.ts";

/** The review round's part of the means `cost` and `turns`. */
export function reviewMetrics(trials: TrialResult[]): Record<string, Metric> {
  if (!trials.some(({ review }) => review)) return {};
  const meanOf = (figure: "cost_usd" | "turns"): Metric =>
    mean(
      trials.map(({ task, status, review }) => ({
        task,
        value: status === "error" ? null : (review?.[figure] ?? null),
      })),
    );
  return { review_cost: meanOf("cost_usd"), review_turns: meanOf("turns") };
}

/** The variant that an isolated one is set beside: the same, but for the isolation. `undefined` if it is not isolated. */
export function ordinaryVariant(variant: string | null): string | null | undefined {
  const isolating = startsFromReference(variantsIn(variant));
  return (
    isolating &&
    (variant
      ?.split("+")
      .filter((name) => name !== isolating.name)
      .join("+") ||
      null)
  );
}

/**
 * Splits the share of steps that an ordinary run did not pass in two: those that the agent fails from the reference
 * too, and the rest. Only steps that are scored in both runs count. Chance can make the second negative.
 */
export function isolationMetrics(isolated: TrialResult[], ordinary: TrialResult[]): Record<string, Metric> {
  const own = stepRates(ordinary);
  const pairs = [...stepRates(isolated)].flatMap(([key, { task, rate }]) => {
    const other = own.get(key);
    return other ? [{ task, fromReference: rate, fromOwn: other.rate }] : [];
  });
  if (pairs.length === 0) return {};
  return {
    lost_to_hard_steps: mean(
      pairs.map(({ task, fromReference }) => ({ task, trial: 0, value: 1 - fromReference })),
    ),
    lost_to_own_code: mean(
      pairs.map(({ task, fromReference, fromOwn }) => ({ task, trial: 0, value: fromReference - fromOwn })),
    ),
  };
}

/** How often each step of each task passed. One behind a missed gate did not. */
function stepRates(trials: TrialResult[]): Map<string, { task: string; rate: number; count: number }> {
  const rates = new Map<string, { task: string; rate: number; count: number }>();
  for (const { task, steps } of trials) {
    for (const step of steps) {
      const value = stepValue(step);
      if (value === null) continue;
      const key = JSON.stringify([task, step.id]);
      const { rate, count } = rates.get(key) ?? { rate: 0, count: 0 };
      rates.set(key, { task, rate: (rate * count + value) / (count + 1), count: count + 1 });
    }
  }
  return rates;
}
