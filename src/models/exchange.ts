import { once } from "node:events";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { messageOf } from "../core/errors.ts";
import { ECHO } from "../core/model.ts";
import { awakeSeconds } from "../lib/os/clock.ts";
import { parseJson } from "../lib/parse/json.ts";
import type { Secrets } from "../lib/secrets/secrets.ts";
import { gather, Lines } from "../lib/streams.ts";
import { echo } from "./echo.ts";
import { Meter } from "./meter.ts";
import type { Upstream } from "./providers.ts";
import { type ProviderRefusal, readRefusal, readWireError } from "./refusals.ts";
import type { Answer, ModelRequest } from "./routes.ts";
import { readLoss, type Send } from "./transport.ts";

export interface Exchange {
  request: ModelRequest;
  headers: IncomingHttpHeaders;
  upstream: Upstream;
  send: Send;
  secrets: Secrets;
  /** Aborts when the client leaves. */
  signal: AbortSignal;
  /** Is told how long the model had been silent, each time that it goes on. */
  onSilenceEnded?(seconds: number): void;
}

/** After `refused` and `lost` the client has been sent no answer, so the request can be retried. */
export type ExchangeResult =
  | { kind: "answered"; meter: Meter }
  /** A stream that the client has been sent a part of ended in an error, or stopped early. */
  | { kind: "broken"; meter: Meter; refusal: ProviderRefusal }
  | { kind: "refused"; answer: Answer<Buffer>; refusal: ProviderRefusal }
  | { kind: "lost"; refusal: ProviderRefusal; isUnreachable: boolean }
  /** The client left before the answer was whole. */
  | { kind: "abandoned"; meter: Meter; silentSince: number };

/** Hop-by-hop headers, and headers that choose an account, with which an agent could get the key refused. */
const NOT_FORWARDED =
  /^(host|connection|keep-alive|upgrade|te|proxy-.*|transfer-encoding|content-length|accept-encoding|expect|authorization|(x-|x-goog-)?api-key|x-goog-user-project|openai-organization|openai-project|anthropic-workspace-id|chatgpt-account-id|cookie|set-cookie)$/;
const LARGEST_ANSWER = 64 * 2 ** 20;

/** How long a stream's opening events are held back, in case an error follows them. */
const LONGEST_HOLD_MS = 20_000;

/** Passes one request to the provider, and a good answer back: a stream as it arrives, any other once it is whole. */
export async function exchange(options: Exchange, response: ServerResponse): Promise<ExchangeResult> {
  const { request } = options;
  const startedAt = awakeSeconds();
  try {
    const answer = await ask(options);
    // ChatGPT's backend names no type for its streams.
    const isStream =
      answer.headers["content-type"]?.includes("event-stream") ??
      (request.isStream && request.wire === "responses");
    if (answer.status < 300 && isStream) return await passStream(options, answer, response, startedAt);
    const ending = await readWhole(options, answer);
    if (ending.kind === "refused") return ending;
    options.onSilenceEnded?.(awakeSeconds() - startedAt);
    forwardAnswer(ending.answer, response);
    return ending;
  } catch (error) {
    if (options.signal.aborted)
      return { kind: "abandoned", meter: new Meter(request.wire), silentSince: startedAt };
    const { message, isUnreachable } = readLoss(options.upstream.url, error);
    const refusal = { kind: "transient", status: 502, message: options.secrets.maskText(message) } as const;
    return { kind: "lost", refusal, isUnreachable };
  }
}

export async function ask({ request, headers, upstream, send, signal }: Exchange): Promise<Answer> {
  if (upstream.provider === ECHO.provider) return echo(request);
  const own = forwardable(headers);
  // Each names features, so the user's add to the client's.
  const betas = [own, upstream.credentials].flatMap((each) => each["anthropic-beta"] ?? []).join(",");
  const outgoing = {
    url: upstream.url + request.path,
    method: request.method,
    headers: { ...own, ...upstream.credentials, ...(betas && { "anthropic-beta": betas }) },
    body: request.body,
    signal,
  };
  return upstream.relay ? upstream.relay(outgoing, send) : send(outgoing);
}

export async function readWhole(
  { request, secrets }: Exchange,
  begun: Answer,
): Promise<Extract<ExchangeResult, { kind: "answered" | "refused" }> & { answer: Answer<Buffer> }> {
  const answer = { ...begun, body: secrets.mask(await gather(begun.body, LARGEST_ANSWER)) };
  const data = parseJson(answer.body.toString());
  // A page that is not JSON comes from a wrong address or a proxy, and not from a model.
  if (answer.status >= 300 || (request.isBilled && data === undefined))
    return { kind: "refused", answer, refusal: readRefusal(answer, request.body) };
  const meter = new Meter(request.wire);
  meter.see(data);
  if (meter.error) return { kind: "refused", answer, refusal: readWireError(meter.error, request.body) };
  return { kind: "answered", answer, meter };
}

/** Holds a stream back until its model has begun, so that an error before then can be retried like any refusal. */
async function passStream(
  options: Exchange,
  answer: Answer,
  response: ServerResponse,
  startedAt: number,
): Promise<ExchangeResult> {
  const { request, secrets, signal, onSilenceEnded } = options;
  const meter = new Meter(request.wire);
  const masked = secrets.stream();
  const unsent: Buffer[] = [];
  let silentSince = startedAt;
  let isHeld = true;
  const lines = new Lines((line) => {
    const text = line.toString();
    const event = text.startsWith("data:") ? parseJson(text.slice("data:".length)) : undefined;
    const before = meter.progress;
    meter.see(event);
    if (meter.progress > before) {
      onSilenceEnded?.(awakeSeconds() - silentSince);
      silentSince = awakeSeconds();
    }
    if (text.startsWith("data: [DONE]")) meter.complete = true;
    if (request.hidesUsage && !isUsageOnly(event)) unsent.push(line);
  });
  const release = (): void => {
    isHeld = false;
    if (!response.headersSent) response.writeHead(answer.status, forwardable(answer.headers)).flushHeaders();
    response.write(masked.push(Buffer.concat(unsent.splice(0))));
  };

  const hold = setTimeout(release, LONGEST_HOLD_MS);
  let broke: unknown;
  try {
    for await (const chunk of answer.body) {
      if (!request.hidesUsage) unsent.push(chunk);
      lines.push(chunk);
      if (!isHeld || meter.progress > 0) release();
      if (response.writableNeedDrain) await once(response, "drain", { signal });
    }
    lines.flush();
  } catch (error) {
    broke = error;
  }
  clearTimeout(hold);

  // A chat's usage follows its last words, so the stream can still break between them.
  const isWhole = meter.complete && !(broke && !signal.aborted && !meter.error && meter.usage() === null);
  if (!isWhole && signal.aborted) return { kind: "abandoned", meter, silentSince };
  const error = meter.error && readWireError(secrets.maskIn(meter.error), request.body);
  const message = `its answer was cut short${broke ? ` (${messageOf(broke)})` : ""}`;
  const refusal = error ?? (isWhole ? null : ({ kind: "transient", status: 502, message } as const));
  if (refusal && isHeld && meter.progress === 0) {
    if (!error) return { kind: "lost", refusal, isUnreachable: false };
    return { kind: "refused", answer: { ...answer, body: secrets.mask(Buffer.concat(unsent)) }, refusal };
  }
  release();
  if (broke && !isWhole) response.destroy();
  else response.end(masked.flush());
  return refusal ? { kind: "broken", meter, refusal } : { kind: "answered", meter };
}

export function forwardAnswer({ status, headers, body }: Answer<Buffer>, response: ServerResponse): void {
  // After early headers no status can follow, so the client is left to ask again.
  if (response.headersSent) response.destroy();
  else response.writeHead(status, forwardable(headers)).end(body);
}

/** An error of the gateway's own, in the shape that the vendors' SDKs read. */
export function reject(response: ServerResponse, status: number, message: string): void {
  const error = {
    type: status >= 500 ? "api_error" : "invalid_request_error",
    message: `Holdout's gateway: ${message}`,
  };
  const body = Buffer.from(JSON.stringify({ type: "error", error }));
  forwardAnswer({ status, headers: { "content-type": "application/json" }, body }, response);
}

function forwardable(headers: IncomingHttpHeaders): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).flatMap(([name, value]) =>
      NOT_FORWARDED.test(name) ? [] : [[name, String(value)]],
    ),
  );
}

function isUsageOnly(event: unknown): boolean {
  const { choices, usage } = (event ?? {}) as { choices?: unknown[]; usage?: unknown };
  return Boolean(usage) && choices?.length === 0;
}
