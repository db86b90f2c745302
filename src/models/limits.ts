import type { Caps, ModelCall, SessionEnd } from "../core/model.ts";
import { Budget } from "./budget.ts";

const NO_CAP = Number.POSITIVE_INFINITY;

/** What one session may still use, of its own caps and of the run's budget. */
export class SessionLimits {
  readonly #caps: Caps;
  readonly #run: Budget | undefined;
  readonly #own: Budget | undefined;
  #calls = 0;
  #tokens = 0;

  constructor(caps: Caps, run: Budget | undefined) {
    this.#caps = caps;
    this.#run = run;
    // Until one call is priced the next waits for it, or a burst could spend any sum.
    if (run || caps.usd !== undefined) this.#own = new Budget(caps.usd ?? NO_CAP, undefined, NO_CAP);
  }

  get needsPrices(): boolean {
    return this.#own !== undefined;
  }

  /** `null` lets the call start, and it must then be settled. Rejects if the signal aborts while it waits. */
  async admit(signal: AbortSignal): Promise<SessionEnd | null> {
    if (this.#own && !(await this.#own.admit(signal)))
      return { kind: "cap", message: "It used up its budget." };
    const { calls = NO_CAP, tokens = NO_CAP } = this.#caps;
    const used = this.#calls >= calls ? `${calls} model calls` : this.#tokens >= tokens && `${tokens} tokens`;
    this.#calls += 1;
    let isAdmitted = false;
    try {
      if (used) return { kind: "cap", message: `It used up its ${used}.` };
      isAdmitted = (await this.#run?.admit(signal)) ?? true;
      return isAdmitted ? null : { kind: "stop-run", message: spentMessage(this.#run) };
    } finally {
      if (!isAdmitted) {
        this.#calls -= 1;
        this.#own?.settle("free");
      }
    }
  }

  /** Takes the call as it was metered, if it was. Returns why no budget can be kept from now on, if so. */
  settle(call: ModelCall | "refused"): SessionEnd | null {
    if (call === "refused") {
      this.#calls -= 1;
      this.#own?.settle("free");
      this.#run?.settle("free");
      return null;
    }
    this.#tokens += (call.tokens?.input ?? 0) + (call.tokens?.output ?? 0);
    const known = call.costUsd ?? call.knownUsd;
    // A call that was cut off may be billed in full all the same.
    const cost = call.cut || known === undefined ? { atLeast: known ?? 0 } : known;
    const isBlind = known === undefined && !call.cut && (this.#run ?? this.#own)?.hasMean === false;
    this.#own?.settle(cost);
    this.#run?.settle(cost);
    if (!isBlind) return null;
    return {
      kind: "stop-run",
      message: `${call.model} does not report its usage, so no budget can be kept on it. Drop the budget.`,
    };
  }
}

export function spentMessage(budget: Budget | undefined): string {
  return `The budget of $${budget?.capUsd} is spent. Choose a larger --budget.`;
}
