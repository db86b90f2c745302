/** Tells when a client has calls under way that are all being held back. */
export class Waiting {
  #calls = 0;
  #held = 0;
  #isWaiting = false;
  readonly #onChange: (isWaiting: boolean) => void;

  constructor(onChange: (isWaiting: boolean) => void = () => {}) {
    this.#onChange = onChange;
  }

  async duringCall<Value>(work: () => Promise<Value>): Promise<Value> {
    this.#update(1, 0);
    try {
      return await work();
    } finally {
      this.#update(-1, 0);
    }
  }

  async hold<Value>(wait: Promise<Value>): Promise<Value> {
    this.#update(0, 1);
    try {
      return await wait;
    } finally {
      this.#update(0, -1);
    }
  }

  #update(calls: number, held: number): void {
    this.#calls += calls;
    this.#held += held;
    const isWaiting = this.#held > 0 && this.#held === this.#calls;
    if (isWaiting !== this.#isWaiting) this.#onChange(isWaiting);
    this.#isWaiting = isWaiting;
  }
}
