import { seededRandom } from "./random.ts";
import { criticalT } from "./student.ts";

export type Interval = [low: number, high: number];

/** One task's part of a pooled ratio. */
export interface Cluster {
  sum: number;
  weight: number;
}

const RESAMPLES = 2000;
/** More, so that the ends agree with published ones to about a tenth of a point. */
const PLAIN_RESAMPLES = 10_000;
export const Z_95 = 1.959964;

/** With fewer tasks than this, their spread says too little of how far attempts at one task go together. */
const FEW_TASKS = 10;

/** How much too narrow an interval is that takes the spread of so many clusters for the true one. */
function widening(clusters: number): number {
  return (criticalT(0.05, clusters - 1) / Z_95) * Math.sqrt(clusters / (clusters - 1));
}

/**
 * The 95% interval of `ratio`, which is Σ sum ÷ Σ weight, by resampling two or more whole clusters. `null` where it
 * is unbounded.
 */
export function bootstrap(clusters: Cluster[], ratio: number): Interval | null {
  const ends = percentiles(clusters, ratio, RESAMPLES);
  if (!ends) return null;
  const [low, high] = ends;
  const widened = (end: number): number => ratio + (end - ratio) * widening(clusters.length);
  const neverNegative = clusters.every(({ sum }) => sum >= 0);
  return [neverNegative ? Math.max(0, widened(low)) : widened(low), widened(high)];
}

/** The percentile bootstrap as papers give it, which is not widened. One cluster gives none. */
export function plainBootstrap(clusters: Cluster[], ratio: number): Interval | null {
  return clusters.length > 1 ? percentiles(clusters, ratio, PLAIN_RESAMPLES) : null;
}

function percentiles(clusters: Cluster[], ratio: number, resamples: number): Interval | null {
  const random = seededRandom(1);
  // In a fixed order, so that the interval does not depend on which trial finished first.
  const sorted = clusters.toSorted((a, b) => a.sum - b.sum || a.weight - b.weight);
  const sums = Float64Array.from(sorted, ({ sum }) => sum);
  const weights = Float64Array.from(sorted, ({ weight }) => weight);
  if (sums.every((sum, at) => sum === sums[0] && weights[at] === weights[0])) return [ratio, ratio];
  const ratios = Float64Array.from({ length: resamples }, () => {
    let sum = 0;
    let weight = 0;
    for (let drawn = 0; drawn < sums.length; drawn++) {
      const at = (random() * sums.length) | 0;
      sum += sums[at] as number;
      weight += weights[at] as number;
    }
    return sum / weight;
  }).sort();
  const [low = Number.NaN, high = Number.NaN] = [ratios[resamples * 0.025], ratios[resamples * 0.975 - 1]];
  return Number.isFinite(low + high) ? [low, high] : null;
}

/**
 * Wilson's interval at the number of independent observations that would vary as these clusters do (Kish's
 * effective size). With one pass or failure for each task, that is the number of tasks.
 */
export function clusteredWilson(clusters: Cluster[], share: number): Interval {
  const sorted = clusters.toSorted((a, b) => a.sum - b.sum || a.weight - b.weight);
  const over = (term: (cluster: Cluster) => number): number =>
    sorted.reduce((all, each) => all + term(each), 0);
  const squaredWeight = over(({ weight }) => weight) ** 2;
  const tasks = squaredWeight / over(({ weight }) => weight ** 2);
  if (clusters.length < FEW_TASKS || share <= 0 || share >= 1) return wilson(share, tasks);
  const variance = over(({ sum, weight }) => (sum - share * weight) ** 2) / squaredWeight;
  const seen = (share * (1 - share)) / variance;
  const cautious = Math.max(seen / widening(clusters.length) ** 2, Math.min(seen, tasks));
  // However alike the tasks came out, one more might have been all passes or all failures.
  return wilson(share, Math.min(cautious, tasks ** 2));
}

/** Wilson's 95% score interval for a share of `n` independent units. */
export function wilson(share: number, n: number): Interval {
  const pull = Z_95 ** 2 / n;
  const centre = (share + pull / 2) / (1 + pull);
  const spread = (Z_95 * Math.sqrt((share * (1 - share)) / n + pull / (4 * n))) / (1 + pull);
  return [share === 0 ? 0 : centre - spread, share === 1 ? 1 : centre + spread];
}
