import type { Unit } from "./result.ts";

/** How a metric is read. Nothing is guessed from its name. */
export interface MetricInfo {
  /** `share` when absent. */
  unit?: Unit;
  /** Without it, no value is called better than another. */
  better?: "higher" | "lower";
}

/** The same info for each of several metrics. */
export function describeMetrics(names: readonly string[], info: MetricInfo): Record<string, MetricInfo> {
  return Object.fromEntries(names.map((name) => [name, info]));
}

export const HIGHER_SHARE: MetricInfo = { unit: "share", better: "higher" };
export const LOWER_SHARE: MetricInfo = { unit: "share", better: "lower" };
