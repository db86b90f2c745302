/** Uniform numbers in [0, 1) from a seed, so that a report is the same every time. */
export function seededRandom(seed: number): () => number {
  // In an array, since a variable would be boxed anew for each number.
  const state = Int32Array.of(seed);
  return () => {
    // A Weyl sequence, scrambled by MurmurHash3's finaliser.
    const next = ((state[0] as number) + 0x9e3779b9) | 0;
    state[0] = next;
    let mixed = Math.imul(next ^ (next >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
}
