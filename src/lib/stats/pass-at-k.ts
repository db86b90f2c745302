/** The chance that `k` draws without replacement from `n` all fall among `some` of them. */
function allAmong(some: number, n: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < Math.min(k, n); drawn++) chance *= Math.max(0, some - drawn) / (n - drawn);
  return chance;
}

/** The unbiased estimate that at least one of `k` attempts passes. With fewer than `k`, all are used. */
export function passAtK(passes: number, attempts: number, k: number): number {
  return 1 - allAmong(attempts - passes, attempts, k);
}

/** The unbiased estimate that all of `k` attempts pass. With fewer than `k`, all are used. */
export function passAllK(passes: number, attempts: number, k: number): number {
  return allAmong(passes, attempts, k);
}
