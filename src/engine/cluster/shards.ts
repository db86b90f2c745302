/** With 12 events a trial, a shard's history stays under the 10,240 at which Temporal starts to warn. */
const MOST_TRIALS = 500;
const WIDEST = 25;

/** Twice as many would meet Temporal's limit of 2,000 children at once. */
export const MOST_AT_ONCE = 1000 * WIDEST;

/** The trials of one child workflow: `width` of them from `first`, and as many from each `stride` further, up to `end`. */
export interface Shard {
  first: number;
  width: number;
  stride: number;
  end: number;
}

/**
 * Splits the trials into rows of shards. The rows run in parallel and each row's shards in turn, so trials start
 * roughly in order.
 */
export function shardsOf(trials: number, atOnce: number): Shard[][] {
  const stride = Math.min(atOnce, trials);
  return multiples(WIDEST, stride).map((offset) => {
    const width = Math.min(WIDEST, stride - offset);
    const span = stride * Math.floor(MOST_TRIALS / width);
    return multiples(span, trials - offset).map((start) => ({
      first: start + offset,
      width,
      stride,
      end: Math.min(trials, start + span),
    }));
  });
}

export function trialsIn({ first, width, stride, end }: Shard): number[] {
  return multiples(stride, end - first)
    .flatMap((wave) => multiples(1, width).map((place) => first + wave + place))
    .filter((index) => index < end);
}

function multiples(step: number, below: number): number[] {
  return Array.from({ length: Math.ceil(below / step) }, (_, index) => index * step);
}
