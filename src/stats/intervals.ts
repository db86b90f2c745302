import { seededRandom } from "./random.ts";

export type Interval = [low: number, high: number];

/** One task's part of a pooled ratio. */
export interface Cluster {
  sum: number;
  weight: number;
}

const RESAMPLES = 2000;
const Z_95 = 1.959964;

/** The 95% percentile interval of Σ sum ÷ Σ weight, resampling whole clusters. `null` where it is unbounded. */
export function bootstrap(clusters: Cluster[]): Interval | null {
  const random = seededRandom(1);
  // In a fixed order, so that the interval does not depend on which trial finished first.
  const sorted = clusters.toSorted((a, b) => a.sum - b.sum || a.weight - b.weight);
  const ratios = Float64Array.from({ length: RESAMPLES }, () => {
    let sum = 0;
    let weight = 0;
    for (let drawn = 0; drawn < sorted.length; drawn++) {
      const cluster = sorted[Math.floor(random() * sorted.length)] as Cluster;
      sum += cluster.sum;
      weight += cluster.weight;
    }
    return sum / weight;
  }).sort();
  const [low = Number.NaN, high = Number.NaN] = [ratios[RESAMPLES * 0.025], ratios[RESAMPLES * 0.975 - 1]];
  return Number.isFinite(low) && Number.isFinite(high) ? [low, high] : null;
}

/** Wilson's 95% score interval for a share of `n` independent units. */
export function wilson(share: number, n: number): Interval {
  const pull = Z_95 ** 2 / n;
  const centre = (share + pull / 2) / (1 + pull);
  const spread = (Z_95 * Math.sqrt((share * (1 - share)) / n + pull / (4 * n))) / (1 + pull);
  return [share === 0 ? 0 : centre - spread, share === 1 ? 1 : centre + spread];
}
