import { bootstrap, type Cluster, clusteredWilson, type Interval } from "./intervals.ts";

export interface Observation {
  task: string;
  /** `null` is unscored: it is left out, and counted. */
  value: number | null;
  /** Its part of the denominator. 1 when absent. */
  weight?: number;
  /** Names its trial, where a trial gives several observations, such as its steps. */
  trial?: number;
}

export interface Estimate {
  value: number | null;
  ci: Interval | null;
  n: number;
  excluded: number;
  range?: Interval;
}

/** The mean in which each task weighs the same, with an interval that resamples tasks, since attempts at one task are not independent. */
export function mean(observations: Observation[]): Estimate {
  const { value, clusters, n, excluded } = pooled(observations);
  return {
    value,
    ci: value !== null && clusters.length > 1 ? bootstrap(clusters, value) : null,
    n,
    excluded,
  };
}

/** The mean of values from 0 to 1, with an interval whose unit is the task, and the range that its exclusions allow. */
export function share(
  observations: Observation[],
  interval: (clusters: Cluster[], value: number) => Interval | null = clusteredWilson,
): Estimate {
  const { value, clusters, n, excluded } = pooled(observations);
  const assuming = (outcome: number): number =>
    pooled(observations.map((each) => ({ ...each, value: each.value ?? outcome * (each.weight ?? 1) })))
      .value ?? outcome;
  return {
    value,
    ci: value === null ? null : interval(clusters, value),
    n,
    excluded,
    ...(excluded > 0 && { range: [assuming(0), assuming(1)] }),
  };
}

/** A sum with an unknown term is unknown. */
export function total(terms: (number | null)[]): number | null {
  return terms.reduce<number | null>((sum, term) => (sum === null || term === null ? null : sum + term), 0);
}

/** A task counts as its mean trial does, so that running one more often does not give it more weight. */
function pooled(observations: Observation[]): Omit<Estimate, "ci"> & { clusters: Cluster[] } {
  const tasks = new Map<string, Cluster & { trials: Set<number> }>();
  const scored = observations.filter(({ value }) => value !== null);
  for (const [index, { task, value, weight = 1, trial = index }] of scored.entries()) {
    const own = tasks.get(task) ?? { sum: 0, weight: 0, trials: new Set() };
    tasks.set(task, own);
    own.sum += value ?? 0;
    own.weight += weight;
    own.trials.add(trial);
  }
  const clusters = [...tasks.values()].map(({ sum, weight, trials }) => ({
    sum: sum / trials.size,
    weight: weight / trials.size,
  }));
  // Sorted, so that rounding does not depend on the order of trials.
  const over = (part: keyof Cluster): number =>
    clusters
      .map((each) => each[part])
      .sort((a, b) => a - b)
      .reduce((all, term) => all + term, 0);
  const value = over("weight") > 0 ? over("sum") / over("weight") : null;
  return { value, clusters, n: scored.length, excluded: observations.length - scored.length };
}

export function average(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
