import { EventEmitter, once } from "node:events";
import { untilStopped } from "../lib/until-stopped.ts";

/**
 * Asks for a part of a budget that workers share. It is told what this worker has taken and what a call costs, and
 * resolves to how much the worker may use in all.
 */
export type BudgetSource = (takenUsd: number, callUsd: number) => Promise<number>;

/** Sums of prices are not exact, and a cap that is met must not let one more call through. */
const ALMOST = 1 - 1e-9;

/** Lets a call start only while what is spent, plus the calls in flight at the mean cost so far, is under a cap. */
export class Budget {
  readonly capUsd: number;
  readonly #settled = new EventEmitter().setMaxListeners(0);
  /** What a call in flight counts for before any has been priced. */
  readonly #firstGuessUsd: number;
  #spentUsd: number;
  #calls: number;
  #inFlight = 0;
  /** The part of the cap that may be used without asking the shared budget. */
  #allowedUsd: number;
  #source: BudgetSource | undefined;
  #borrowing: Promise<boolean> | undefined;
  #isRefused = false;

  /** A worker's part of a run's budget. */
  static lentBy(source: BudgetSource, capUsd: number): Budget {
    const budget = new Budget(capUsd);
    budget.#source = source;
    budget.#allowedUsd = 0;
    return budget;
  }

  constructor(capUsd: number, earlier = { usd: 0, calls: 0 }, firstGuessUsd = 0) {
    this.capUsd = capUsd;
    this.#allowedUsd = capUsd;
    this.#spentUsd = earlier.usd;
    this.#calls = earlier.calls;
    this.#firstGuessUsd = firstGuessUsd;
  }

  get isSpent(): boolean {
    return this.#isRefused || this.#spentUsd >= this.capUsd * ALMOST;
  }

  /** Whether a call of unknown cost can be counted at the mean. */
  get hasMean(): boolean {
    return this.#calls > 0;
  }

  /**
   * Whether a call may start. While calls in flight make that uncertain, it waits for them. Each admitted call must
   * be settled.
   */
  async admit(signal: AbortSignal): Promise<boolean> {
    while (!this.isSpent) {
      if (this.#hasRoom()) {
        this.#inFlight += 1;
        return true;
      }
      const wasLent = this.#source && (await this.#borrow(signal));
      if (wasLent || this.#hasRoom()) continue;
      if (this.#inFlight === 0) this.#isRefused = true;
      else await once(this.#settled, "call", { signal });
    }
    return false;
  }

  /** Takes the call's cost, a lower bound to count it at no less than the mean, or `free` if it was refused. */
  settle(cost: number | { atLeast: number } | "free"): void {
    this.#inFlight -= 1;
    if (typeof cost === "number" || (cost !== "free" && (this.hasMean || cost.atLeast > 0))) {
      const mean = this.hasMean ? this.#meanUsd() : 0;
      this.#spentUsd += typeof cost === "number" ? cost : Math.max(cost.atLeast, mean);
      this.#calls += 1;
    }
    // The shared budget must learn of a call that cost more than was reserved, even if no other call follows.
    if (this.#source && this.#spentUsd > this.#allowedUsd) this.#borrow().catch(() => {});
    this.#settled.emit("call");
  }

  #hasRoom(): boolean {
    return this.#takenUsd() < this.#allowedUsd * ALMOST;
  }

  #takenUsd(): number {
    return this.#spentUsd + (this.#inFlight > 0 ? this.#inFlight * this.#meanUsd() : 0);
  }

  /**
   * Asks for more of the shared budget. Resolves to whether to check again: more was granted, or the request is now
   * out of date.
   */
  async #borrow(signal?: AbortSignal): Promise<boolean> {
    const ask = async (): Promise<boolean> => {
      const taken = this.#takenUsd();
      this.#allowedUsd = (await this.#source?.(taken, this.#meanUsd())) ?? 0;
      return taken < this.#allowedUsd * ALMOST || taken !== this.#takenUsd();
    };
    this.#borrowing ??= ask().finally(() => {
      this.#borrowing = undefined;
    });
    return signal ? untilStopped(this.#borrowing, signal) : this.#borrowing;
  }

  #meanUsd(): number {
    return this.hasMean ? this.#spentUsd / this.#calls : this.#firstGuessUsd;
  }
}
