import { once } from "node:events";
import { request as httpRequest, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { request as httpsRequest } from "node:https";
import { messageOf } from "../core/errors.ts";
import { ECHO } from "../core/model.ts";
import { parseJson } from "../lib/parse/json.ts";
import type { Secrets } from "../lib/secrets/secrets.ts";
import { gather, Lines } from "../lib/streams.ts";
import { echo } from "./echo.ts";
import { Meter } from "./meter.ts";
import type { Upstream } from "./providers.ts";
import type { Answer, ModelRequest } from "./routes.ts";

export interface Exchange {
  request: ModelRequest;
  headers: IncomingHttpHeaders;
  upstream: Upstream;
  secrets: Secrets;
  /** Aborts when the client leaves. */
  signal: AbortSignal;
}

/** After `refused` and `lost` the client has been sent nothing, so the request can be retried. */
export type ExchangeResult =
  | { kind: "answered"; meter: Meter }
  /** A stream stopped early. With no `fault`, it was the client that left. */
  | { kind: "cut"; meter: Meter; fault: string | null }
  | { kind: "refused"; answer: Answer<Buffer> }
  | { kind: "lost"; message: string; code?: string }
  /** The client left before the answer began. */
  | { kind: "abandoned" };

/** Hop-by-hop headers, and headers that choose an account, with which an agent could get the key refused. */
const NOT_FORWARDED =
  /^(host|connection|keep-alive|upgrade|proxy-.*|transfer-encoding|content-length|accept-encoding|expect|authorization|(x-|x-goog-)?api-key|x-goog-user-project|openai-organization|openai-project|cookie|set-cookie)$/;
const LARGEST_ANSWER = 64 * 2 ** 20;
const KEEP_ALIVE_MS = 30_000;

/** Passes one request to the provider, and a good answer back: a stream as it arrives, any other once it is whole. */
export async function exchange(options: Exchange, response: ServerResponse): Promise<ExchangeResult> {
  const { request, upstream, secrets, signal } = options;
  let whole: Answer<Buffer>;
  try {
    const answer = upstream.provider === ECHO.provider ? echo(request) : await ask(options);
    if (answer.status < 300 && answer.headers["content-type"]?.includes("event-stream"))
      return await passStream(options, answer, response);
    whole = { ...answer, body: secrets.mask(await gather(answer.body, LARGEST_ANSWER)) };
  } catch (error) {
    if (signal.aborted) return { kind: "abandoned" };
    const { code } = error as NodeJS.ErrnoException;
    const message = `${new URL(upstream.url).origin} cannot be reached (${messageOf(error) || code})`;
    return { kind: "lost", message, code };
  }
  if (whole.status >= 300) return { kind: "refused", answer: whole };
  const meter = new Meter(request.wire);
  meter.see(parseJson(whole.body.toString()));
  forwardAnswer(whole, response);
  return { kind: "answered", meter };
}

async function ask({ request, headers, upstream, signal }: Exchange): Promise<Answer> {
  const url = new URL(upstream.url + request.path);
  const sent = (url.protocol === "https:" ? httpsRequest : httpRequest)(url, {
    method: request.method,
    signal,
    headers: {
      ...forwardable(headers),
      ...upstream.credentials,
      "accept-encoding": "identity",
      "content-length": request.body.length,
    },
  });
  // A model may think for many minutes, and a router forgets a silent connection.
  sent.setSocketKeepAlive(true, KEEP_ALIVE_MS);
  const [answer] = await once(sent.on("error", () => {}).end(request.body), "response");
  return { status: answer.statusCode ?? 502, headers: answer.headers, body: answer };
}

async function passStream(
  { request, secrets, signal }: Exchange,
  answer: Answer,
  response: ServerResponse,
): Promise<ExchangeResult> {
  const meter = new Meter(request.wire);
  const masked = secrets.stream();
  const shown: Buffer[] = [];
  const lines = new Lines((line) => {
    const text = line.toString();
    const event = text.startsWith("data:") ? parseJson(text.slice("data:".length)) : undefined;
    meter.see(event);
    if (text.startsWith("data: [DONE]")) meter.complete = true;
    if (request.hidesUsage && !isUsageOnly(event)) shown.push(line);
  });
  const send = (): void => void response.write(masked.push(Buffer.concat(shown.splice(0))));

  response.writeHead(answer.status, forwardable(answer.headers)).flushHeaders();
  let broke: string | null = null;
  try {
    for await (const chunk of answer.body) {
      if (!request.hidesUsage) shown.push(chunk);
      lines.push(chunk);
      send();
      if (response.writableNeedDrain) await once(response, "drain", { signal });
    }
    lines.flush();
    send();
    response.end(masked.flush());
  } catch (error) {
    broke = messageOf(error);
  }
  const fault = signal.aborted ? null : `its answer was cut short${broke ? ` (${broke})` : ""}`;
  // A chat's usage follows its last words, so the stream can still break between them.
  const isWhole = meter.complete && !(broke && fault && !meter.failed && meter.tokens() === null);
  if (broke && isWhole) response.end(masked.flush());
  else if (broke) response.destroy();
  return isWhole ? { kind: "answered", meter } : { kind: "cut", meter, fault };
}

export function forwardAnswer({ status, headers, body }: Answer<Buffer>, response: ServerResponse): void {
  response.writeHead(status, forwardable(headers)).end(body);
}

/** An error of the gateway's own, in the shape that the vendors' SDKs read. */
export function reject(response: ServerResponse, status: number, message: string): void {
  const error = {
    type: status >= 500 ? "api_error" : "invalid_request_error",
    message: `Holdout's gateway: ${message}`,
  };
  response
    .writeHead(status, { "content-type": "application/json" })
    .end(JSON.stringify({ type: "error", error }));
}

function forwardable(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_FORWARDED.test(name)));
}

function isUsageOnly(event: unknown): boolean {
  const { choices, usage } = (event ?? {}) as { choices?: unknown[]; usage?: unknown };
  return Boolean(usage) && choices?.length === 0;
}
