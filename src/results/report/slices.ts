import type { Benchmark } from "../../core/benchmark.ts";
import { InputError } from "../../core/errors.ts";
import type { Metric, TrialResult } from "../../core/result.ts";
import { stepValue } from "../../core/result.ts";
import { groupBy } from "../../lib/groups.ts";
import { didYouMean } from "../../lib/text/spelling.ts";
import { countsOf } from "./counts.ts";
import { entryKey, modelOf } from "./entries.ts";
import { metricsOf } from "./metrics.ts";

/** The metrics of the trials that have one value of a label. */
export interface Slice {
  by: string;
  /** `null` is for the trials that lack the label. */
  value: string | null;
  benchmark: string;
  /** All four are `null` where the slice pools pairings. */
  agent: string | null;
  model: string | null;
  effort: string | null;
  variant: string | null;
  metrics: Record<string, Metric>;
  counts: Record<string, number>;
}

/** These are the pairing's own, so their slices pool every pairing that has the value. */
export const OF_PAIRINGS = ["agent", "model", "effort", "variant"] as const;
const FIELDS = [...OF_PAIRINGS, "task", "attempt"] as const;

export function slicesOf(trials: TrialResult[], labels: string[], benchmarks: readonly Benchmark[]): Slice[] {
  const comparable = trials.filter(({ origin }) => origin !== "smoke");
  return labels.flatMap((by) => {
    const pools = OF_PAIRINGS.some((field) => field === by);
    return groupByLabel(comparable, by).flatMap(([value, part]) =>
      [...groupBy(part, pools ? ({ benchmark }) => benchmark : entryKey).values()].map((group): Slice => {
        const [{ benchmark, agent, effort, variant }] = group;
        const definition = benchmarks.find(({ name }) => name === benchmark);
        return {
          by,
          value,
          benchmark,
          ...(pools
            ? { agent: null, model: null, effort: null, variant: null }
            : { agent, model: modelOf(group), effort, variant }),
          metrics: metricsOf(group, definition),
          counts: countsOf(group, definition),
        };
      }),
    );
  });
}

/** Trials by their values of a label, in order, with those that lack it last. */
export function groupByLabel<Trial extends TrialResult>(
  trials: Trial[],
  by: string,
): [string | null, Trial[]][] {
  const labels = [...new Set(trials.flatMap((trial) => Object.keys(trial.labels)))];
  const label =
    labels.find((each) => each === by) ?? labels.find((each) => each.toLowerCase() === by.toLowerCase());
  const field = FIELDS.find((each) => each === by);
  if (!label && !field && by !== "step") {
    const known = [...labels, "step", ...FIELDS];
    throw new InputError(
      `--by ${by}: no trial has such a label.${didYouMean(by, known)} Choose from ${known.join(", ")}.`,
    );
  }
  const valued = trials.flatMap((trial): [unknown, Trial][] =>
    by === "step" ? stepsOf(trial) : [[field ? trial[field] : trial.labels[label ?? by], trial]],
  );
  return [...groupBy(valued, ([value]) => String(value ?? ""))]
    .sort(([a], [b]) => Number(!a) - Number(!b) || a.localeCompare(b, "en", { numeric: true }))
    .map(([value, group]) => [value || null, group.map(([, trial]) => trial)]);
}

/** Each step as a trial of its own, by its number. Spend and time are known only for whole trials. */
function stepsOf<Trial extends TrialResult>(trial: Trial): [number, Trial][] {
  if (trial.steps.length < 2) return [[1, trial]];
  return trial.steps.map((step, index) => {
    const missedGate = step.status === "skipped" && stepValue(step) === 0;
    const skipped = missedGate ? "failed" : "error";
    const status =
      trial.status === "unfinished" ? trial.status : step.status === "skipped" ? skipped : step.status;
    const outcomeFields = {
      status,
      score: missedGate ? 0 : step.score,
      tag: step.tag,
      facts: step.facts,
      detail: step.detail,
    };
    return [
      index + 1,
      { ...trial, ...outcomeFields, steps: [step], cost_usd: null, turns: null, minutes: null, review: null },
    ];
  });
}
