import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { awakeSeconds } from "../lib/os/clock.ts";
import { type Exchange, type ExchangeResult, exchange } from "./exchange.ts";
import type { ProviderRefusal } from "./refusals.ts";
import type { Waiting } from "./waiting.ts";

const FIRST_WAIT_SEC = 0.5;
const LONGEST_PAUSE_SEC = 30;

/** How often a server that asks for no wait is taken at its word. */
const TRIES_AT_ONCE = 6;

/** A model that has never answered may be down for good, and so gets less time to come back. */
const FIRST_OUTAGE_SEC = 90;

/** Only a client can ask again for a stream that broke, so it may do so even where retries are off. */
const FEWEST_BROKEN = 3;

/** Gemini CLI hangs up after a minute without headers. */
const EARLY_HEADERS_MS = 45_000;

export interface RetryPolicy {
  /** How long a fault is waited out. */
  waitSec: number;
  /** How often a call is tried again within that time. Any number of times, when absent. */
  retries?: number;
}

/** A client's run of faults with one model. It outlasts a request, since a client may hang up and ask again. */
export class Backoff {
  readonly #policy: RetryPolicy;
  #since: number | undefined;
  #faults = 0;
  #notBefore = 0;

  constructor(policy: RetryPolicy) {
    this.#policy = policy;
  }

  /** When the faults began. */
  get since(): number {
    return this.#since ?? awakeSeconds();
  }

  reset(): void {
    this.#since = undefined;
    this.#faults = 0;
  }

  /** Notes a fault, and returns whether it is worth another try. `tries` counts this request's earlier ones. */
  note(ending: Extract<ExchangeResult, { refusal: unknown }>, tries: number, hasAnswered: boolean): boolean {
    const { status, retryAfterSec } = ending.refusal;
    const { waitSec, retries = Number.POSITIVE_INFINITY } = this.#policy;
    const now = awakeSeconds();
    this.#since ??= now;
    const earlier = this.#faults++;
    const isOutage = status !== 429 && status !== 402;
    const patience = isOutage && !hasAnswered ? Math.min(waitSec, FIRST_OUTAGE_SEC) : waitSec;
    const isHopeless =
      (ending.kind === "lost" && ending.isUnreachable && !hasAnswered && tries >= 2) ||
      (isOutage && retryAfterSec === 0 && tries >= TRIES_AT_ONCE);
    const isUsedUp =
      ending.kind === "broken" ? this.#faults >= Math.max(FEWEST_BROKEN, retries) : tries >= retries;
    if (isHopeless || isUsedUp || now - this.#since >= patience) return false;
    if (retries > 0) this.#notBefore = Math.max(this.#notBefore, now + pauseSec(earlier, retryAfterSec));
    return true;
  }

  /** Resolves to whether the client is still there. */
  async wait(waiting: Waiting, signal: AbortSignal): Promise<boolean> {
    const left = this.#notBefore - awakeSeconds();
    return left <= 0 || waiting.hold(sleep(left * 1000, true, { signal })).catch(() => false);
  }
}

/** It is partly random, so that trials which were refused together do not come back together. */
export function pauseSec(earlierFaults: number, askedSec?: number, random: number = Math.random()): number {
  if (askedSec === 0 && earlierFaults < TRIES_AT_ONCE) return (random * FIRST_WAIT_SEC) / 10;
  const doubled = Math.min(FIRST_WAIT_SEC * 2 ** earlierFaults, LONGEST_PAUSE_SEC);
  return Math.max(askedSec ?? 0, doubled) * (1 + random / 4);
}

/** How a request ended for its client. With `left`, it hung up while the gateway waited to try again. */
export type Ending = (ExchangeResult | { kind: "left"; refusal?: ProviderRefusal }) & {
  /** A transient fault has outlasted the waiting. */
  gaveUp?: true;
};

/** Tries a request again after rate limits and transient faults. The caller must answer one that is refused or lost. */
export async function exchangeWithRetries(
  options: Exchange,
  response: ServerResponse,
  { backoff, hasAnswered, waiting }: { backoff: Backoff; hasAnswered(): boolean; waiting: Waiting },
): Promise<Ending> {
  const { wire, isStream } = options.request;
  const sendHeaders = (): void => {
    if (!response.headersSent)
      response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  };
  const early = wire === "google" && isStream ? setTimeout(sendHeaders, EARLY_HEADERS_MS) : undefined;
  let refusal: ProviderRefusal | undefined;
  try {
    for (let tries = 0; await backoff.wait(waiting, options.signal); tries++) {
      const ending = await exchange(options, response);
      if (ending.kind === "abandoned") return ending;
      if (ending.kind === "answered" || ending.refusal.kind !== "transient") {
        backoff.reset();
        return ending;
      }
      if (!backoff.note(ending, tries, hasAnswered())) return { ...ending, gaveUp: true };
      if (ending.kind === "broken") return ending;
      refusal = ending.refusal;
    }
    return { kind: "left", refusal };
  } finally {
    clearTimeout(early);
  }
}
