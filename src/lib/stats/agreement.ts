import { type Interval, wilson, Z_95 } from "./intervals.ts";

export interface Agreement {
  n: number;
  agreement: { value: number; ci: Interval };
  /** Cohen's. `null` where both gave one and the same label throughout, so that chance explains it all. */
  kappa: { value: number | null; ci: Interval | null };
}

/** How far two labellers agree on at least one item, with 95% intervals. */
export function agreementOf(pairs: [string, string][]): Agreement {
  const n = pairs.length;
  const shareOf = (side: 0 | 1): Map<string, number> => {
    const shares = new Map<string, number>();
    for (const pair of pairs) shares.set(pair[side], (shares.get(pair[side]) ?? 0) + 1 / n);
    return shares;
  };
  const [first, second] = [shareOf(0), shareOf(1)];
  const observed = pairs.filter(([a, b]) => a === b).length / n;
  const chance = [...first].reduce((sum, [label, share]) => sum + share * (second.get(label) ?? 0), 0);
  const agreement = { value: observed, ci: wilson(observed, n) };
  if (new Set(pairs.flat()).size === 1) return { n, agreement, kappa: { value: null, ci: null } };

  const kappaAt = (share: number): number => (share - chance) / (1 - chance);
  const kappa = kappaAt(observed);
  // The large-sample variance of Fleiss, Cohen and Everitt.
  const terms = pairs.map(
    ([a, b]) => Number(a === b) - ((second.get(a) ?? 0) + (first.get(b) ?? 0)) * (1 - kappa),
  );
  const spread = terms.reduce((sum, term) => sum + term ** 2, 0) / n - (kappa - chance * (1 - kappa)) ** 2;
  const margin = (Z_95 * Math.sqrt(Math.max(0, spread) / n)) / (1 - chance);
  // That vanishes at full agreement, however few the items, so the interval also holds Wilson's.
  const [low, high] = agreement.ci.map(kappaAt) as Interval;
  const ci: Interval = [
    Math.max(-1, Math.min(kappa - margin, low)),
    Math.min(1, Math.max(kappa + margin, high)),
  ];
  return { n, agreement, kappa: { value: kappa, ci } };
}
