/** Shares one computation per key between all who ask, at once or later. */
export class Memo<Value> {
  readonly #values = new Map<string, Promise<Value>>();

  get(key: string, compute: () => Promise<Value>): Promise<Value> {
    const value = this.#values.get(key) ?? compute();
    this.#values.set(key, value);
    return value;
  }
}

export function once<Value>(compute: () => Promise<Value>): () => Promise<Value> {
  const memo = new Memo<Value>();
  return () => memo.get("", compute);
}
