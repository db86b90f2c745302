/** Shares one computation per key between all who ask, at once or later. */
export class Memo<Value> {
  readonly #values = new Map<string, Promise<Value>>();
  readonly #forgetsFailures: boolean;

  constructor(mode?: "forget failures") {
    this.#forgetsFailures = mode !== undefined;
  }

  get(key: string, compute: () => Promise<Value>): Promise<Value> {
    const known = this.#values.get(key);
    if (known) return known;
    const value = compute();
    this.#values.set(key, value);
    if (this.#forgetsFailures) value.catch(() => this.#values.delete(key));
    return value;
  }
}

export function once<Value>(compute: () => Promise<Value>, mode?: "forget failures"): () => Promise<Value> {
  const memo = new Memo<Value>(mode);
  return () => memo.get("", compute);
}
