import { parseJson } from "../lib/parse/json.ts";
import type { Answer } from "./routes.ts";

/**
 * - `transient`: a rate limit or an outage, which is worth another try
 * - `limit`: a usage limit or an empty account, which no short wait mends
 * - `key`: the key is refused
 * - `access`: the model or the address is wrong or forbidden, unless other calls to it have gone well
 * - `request`: the client's own doing, such as an overlong context
 */
export interface ProviderRefusal {
  kind: "transient" | "limit" | "key" | "access" | "request";
  message: string;
  retryAfterSec?: number;
}

/** A provider that asks for a longer wait than this has a usage limit, not a rate limit. */
const LONGEST_WAIT_SEC = 600;

const LIMIT =
  /insufficient_quota|usage_limit_reached|credit balance|insufficient balance|API usage limits|PerDay/i;
/** OpenAI answers 429 to one request that is larger than the limit for a minute, which no wait fixes. */
const TOO_LARGE = /Request too large/i;
/** Google answers a bad key with 400. */
const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)/;

export function readRefusal(answer: Answer<Buffer>): ProviderRefusal {
  const { status, headers } = answer;
  const text = answer.body.toString();
  const retryAfterSec = retryAfterOf(answer);
  const message = `HTTP ${status}: ${complaintIn(text)}`;
  const isLimit =
    status === 402 ||
    ([400, 403, 429].includes(status) && LIMIT.test(text)) ||
    (status === 429 && headers["anthropic-ratelimit-unified-status"] === "rejected") ||
    (retryAfterSec ?? 0) > LONGEST_WAIT_SEC;
  if (isLimit) return { kind: "limit", message, retryAfterSec };
  if (status === 429 && TOO_LARGE.test(text)) return { kind: "request", message };
  if (status === 401 || (status === 400 && BAD_KEY.test(text))) return { kind: "key", message };
  if (status === 408 || status === 429 || status >= 500) return { kind: "transient", message, retryAfterSec };
  return { kind: status < 400 || status === 403 || status === 404 ? "access" : "request", message };
}

/** From the header, as seconds or a date, from OpenAI's finer one, or from the body, where Google puts it. */
function retryAfterOf({ headers, body }: Answer<Buffer>): number | undefined {
  const given = headers["retry-after"] ?? "";
  const seconds = [
    Number(headers["retry-after-ms"] ?? Number.NaN) / 1000,
    /^[\d.]+$/.test(given) ? Number(given) : (Date.parse(given) - Date.now()) / 1000,
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body.toString())?.[1]),
  ].find(Number.isFinite);
  return seconds === undefined ? undefined : Math.max(0, seconds);
}

function complaintIn(body: string): string {
  const [parsed] = [parseJson(body)].flat() as ({ error?: { message?: unknown } } | undefined)[];
  const message = parsed?.error?.message;
  return (typeof message === "string" ? message : body).trim().slice(0, 500);
}
