import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { type Exchange, type ExchangeResult, exchange, forwardAnswer, reject } from "./exchange.ts";
import { readRefusal } from "./refusals.ts";
import type { Waiting } from "./waiting.ts";

const FIRST_WAIT_SEC = 0.5;
const LONGEST_WAIT_SEC = 60;

export interface RetryPolicy {
  retries: number;
  /** Whether the provider has answered before in this run. If not, an address that leads nowhere is a mistake. */
  hasAnswered: boolean;
  waiting: Waiting;
}

/** Tries a request again after rate limits and transient faults, and then tells the client how the last try ended. */
export async function exchangeWithRetries(
  options: Exchange,
  response: ServerResponse,
  { retries, hasAnswered, waiting }: RetryPolicy,
): Promise<ExchangeResult> {
  for (let tries = 0; ; tries++) {
    const ending = await exchange(options, response);
    if (ending.kind !== "refused" && ending.kind !== "lost") return ending;
    const refusal = ending.kind === "refused" ? readRefusal(ending.answer) : undefined;
    const isMistake =
      ending.kind === "lost" && !hasAnswered && /^E(CONNREFUSED|NOTFOUND|AI_AGAIN)$/.test(ending.code ?? "");
    if ((!refusal || refusal.kind === "transient") && tries < (isMistake ? Math.min(retries, 2) : retries)) {
      // At random, so that trials which were refused together do not come back together.
      const backOff = Math.min(FIRST_WAIT_SEC * 2 ** tries, LONGEST_WAIT_SEC) * (0.75 + Math.random() / 2);
      const pause = sleep((refusal?.retryAfterSec ?? backOff) * 1000, true, { signal: options.signal });
      if (await waiting.hold(pause).catch(() => false)) continue;
    }
    if (ending.kind === "refused") forwardAnswer(ending.answer, response);
    else reject(response, 502, ending.message);
    return ending;
  }
}
