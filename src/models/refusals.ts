import { isObject, parseJson } from "../lib/parse/json.ts";
import { isTooLong } from "./client.ts";
import type { Answer } from "./routes.ts";

/**
 * - `transient`: a rate limit or an outage, which is worth another try
 * - `limit`: a usage limit or an empty account, which no short wait fixes
 * - `key`: the key is refused
 * - `access`: the model or the address is wrong or forbidden, unless other calls to it have gone well
 * - `content`: the model declines what it was sent, as too long or against its policy
 * - `request`: any other complaint. It is the client's doing if the model has answered it, and otherwise a set-up mistake
 */
export interface ProviderRefusal {
  kind: "transient" | "limit" | "key" | "access" | "content" | "request";
  /** For an error inside a 200 answer, the status that it would have had by itself. */
  status: number;
  message: string;
  retryAfterSec?: number;
}

/** An error as any wire reports it inside a 200 answer. */
export interface WireError {
  type?: string;
  code?: string | number;
  message?: string;
}

/** A provider that asks for a longer wait than this has a usage limit, not a rate limit. */
const LONGEST_WAIT_SEC = 600;

/** These words only save time. A limit in other words is found when waiting does not help. */
const LIMIT =
  /insufficient_quota|usage_limit_reached|usage_not_included|spend_limit_exceeded|credit.balance|insufficient.balance|credits are depleted|API usage limits|usage limit reached|PerDay/i;
/** Alibaba's limit for a minute, and OpenRouter's on calls in flight, are worded as an empty account is. */
const TRANSIENT = /(?<!free )allocated quota exceeded|#token-limit|in_flight_budget/i;
/** OpenAI answers 429 to one request that is larger than the limit for a minute, which no wait fixes. */
const TOO_LARGE = /Request too large/i;
/** Google answers a bad key with 400. */
const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)/;
const POLICY =
  /(cyber|bio|content)_policy|policy_violation|content.?filter|invalid_prompt|data_?inspection_?failed|(was|been) flagged/i;
/** A client that asks for more output than the model has does so from its first call. */
const OUTPUT_LIMIT = /^\W*max_(completion_|output_)?tokens/;

/** By an error's type and code, the first that fits. Any other is taken for an outage. */
const STATUSES: [RegExp, number][] = [
  [/rate_limit|slow_down|throttl|quota|_limit_|balance|usage_not_included/i, 429],
  [/authentication|invalid_api_key/i, 401],
  [/permission|access_?denied/i, 403],
  [/not_found/i, 404],
  [/invalid|validation|context_|too_(large|small)|policy|content_filter|image|mismatch/i, 400],
];

/** `sent` is the request, which a provider may quote in its complaint. */
export function readRefusal(answer: Answer<Buffer>, sent?: Buffer): ProviderRefusal {
  const text = answer.body.toString();
  const retryAfterSec = headerWaitOf(answer) ?? bodyWaitOf(text);
  const complaint = complaintIn(text);
  const kind = (retryAfterSec ?? 0) > LONGEST_WAIT_SEC ? "limit" : kindOf(answer, complaint, sent);
  return { kind, status: answer.status, message: `HTTP ${answer.status}: ${complaint}`, retryAfterSec };
}

/** Reads an error inside a 200 answer as the refusal that it stands for. */
export function readWireError(error: WireError, sent?: Buffer): ProviderRefusal {
  const { type, code } = error;
  const status = /^[45]\d\d$/.test(String(code))
    ? Number(code)
    : (STATUSES.find(([pattern]) => pattern.test(`${type} ${code}`))?.[1] ?? 500);
  const refusal = readRefusal({ status, headers: {}, body: Buffer.from(JSON.stringify({ error })) }, sent);
  return { ...refusal, message: refusal.message.replace(/^HTTP \d+/, String(code ?? type ?? "error")) };
}

function kindOf(answer: Answer<Buffer>, complaint: string, sent?: Buffer): ProviderRefusal["kind"] {
  const { status, headers } = answer;
  const text = answer.body.toString();
  // Otherwise a client could stop the run by having its own words quoted back.
  const says = (pattern: RegExp): boolean => {
    const words = pattern.exec(text)?.[0];
    return words !== undefined && !(status === 400 && sent?.includes(words));
  };
  if (status === 429 && headers["anthropic-ratelimit-unified-status"] === "rejected") return "limit";
  if (status === 413 || (status === 429 && TOO_LARGE.test(text))) return "content";
  // A provider that names a short wait says that waiting helps, whatever else it says.
  if ([402, 429].includes(status) && (headerWaitOf(answer) || TRANSIENT.test(text))) return "transient";
  if (status === 402 || ([400, 403, 429].includes(status) && says(LIMIT))) return "limit";
  if (status === 401 || (status === 400 && says(BAD_KEY))) return "key";
  if (status === 408 || status === 429 || status >= 500) return "transient";
  if (POLICY.test(text)) return "content";
  if (status < 400 || [403, 404, 405, 407].includes(status)) return "access";
  return isTooLong(text) && !OUTPUT_LIMIT.test(complaint) ? "content" : "request";
}

/** As seconds or a date, or from OpenAI's finer header. */
function headerWaitOf({ headers }: Answer<Buffer>): number | undefined {
  const given = headers["retry-after"] ?? "";
  const seconds = [
    Number(headers["retry-after-ms"] ?? Number.NaN) / 1000,
    /^[\d.]+$/.test(given) ? Number(given) : (Date.parse(given) - Date.now()) / 1000,
  ].find(Number.isFinite);
  return seconds === undefined ? undefined : Math.max(0, seconds);
}

/** Google has a field for it, and OpenAI a sentence. */
function bodyWaitOf(text: string): number | undefined {
  const [, amount, unit] = /(?:"retryDelay":\s*"|try again in )(\d+(?:\.\d+)?) ?(ms|s)/i.exec(text) ?? [];
  return amount === undefined ? undefined : Number(amount) / (unit === "ms" ? 1000 : 1);
}

function complaintIn(body: string): string {
  const [parsed] = [parseJson(body)].flat();
  const { error, message, detail, msg } = isObject(parsed) ? parsed : ({} as Record<string, unknown>);
  const fields = isObject(error) ? error : {};
  // OpenRouter keeps the words of the host behind it apart.
  const behind = isObject(fields.metadata) ? fields.metadata.raw : undefined;
  const words =
    [fields.message, message, detail, msg, error].find((each) => typeof each === "string") ?? body;
  return `${words}${typeof behind === "string" ? ` (${behind})` : ""}`.trim().slice(0, 500);
}
