import { once } from "node:events";
import {
  request as httpRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
} from "node:http";
import { request as httpsRequest } from "node:https";
import { messageOf } from "../core/errors.ts";
import type { Wire } from "../core/model.ts";
import type { Secrets } from "../core/secrets.ts";
import { Lines, parseJson, Tail } from "../core/streams.ts";
import { Meter } from "./meter.ts";
import type { Upstream } from "./providers.ts";

export interface Exchange {
  wire: Wire;
  upstream: Upstream;
  /** With its query, below the upstream's address. */
  path: string;
  method: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** The gateway asked for a closing usage chunk that the client did not, and must keep it from the client. */
  hidesUsage: boolean;
  secrets: Secrets;
}

export type Ending =
  | { kind: "answered"; meter: Meter }
  /** The answer stopped early. With no `fault`, it was the client that left. */
  | { kind: "cut"; meter: Meter; fault: string | null }
  | { kind: "refused"; status: number; message: string }
  | { kind: "unreachable"; message: string }
  | { kind: "abandoned" };

/** Those of one connection, and those that choose an account, with which an agent could get its key refused. */
const NOT_FORWARDED =
  /^(host|connection|keep-alive|upgrade|proxy-.*|transfer-encoding|content-length|accept-encoding|expect|authorization|x-api-key|openai-organization|openai-project|cookie|set-cookie)$/;
const LARGEST_ANSWER = 64 * 2 ** 20;

/** Passes one request to the provider and its answer back, as it arrives. */
export async function exchange(terms: Exchange, response: ServerResponse): Promise<Ending> {
  const { upstream, path, method, body } = terms;
  const clientLeft = new AbortController();
  response.on("close", () => clientLeft.abort());
  const { signal } = clientLeft;
  const url = new URL(upstream.url + path);
  const headers = {
    ...forwardable(terms.headers),
    ...upstream.credentials,
    "accept-encoding": "identity",
    "content-length": body.length,
  };

  let answer: IncomingMessage;
  try {
    const request = (url.protocol === "https:" ? httpsRequest : httpRequest)(url, {
      method,
      headers,
      signal,
    });
    [answer] = await once(request.on("error", () => {}).end(body), "response");
  } catch (error) {
    if (signal.aborted) return { kind: "abandoned" };
    const message = `${url.origin} cannot be reached (${messageOf(error) || (error as NodeJS.ErrnoException).code})`;
    reject(response, 502, message);
    return { kind: "unreachable", message };
  }

  const status = answer.statusCode ?? 502;
  const isStream = status < 300 && (answer.headers["content-type"] ?? "").includes("event-stream");
  const meter = new Meter(terms.wire);
  const whole = new Tail(LARGEST_ANSWER);
  const masked = terms.secrets.stream();
  const send = (chunk: Buffer): void => void response.write(masked.push(chunk));
  const lines = new Lines((line) => {
    const event = line.includes("data:") ? parseJson(line.toString().replace(/^data:/, "")) : undefined;
    meter.see(event);
    if (line.toString("latin1", 0, 12) === "data: [DONE]") meter.complete = true;
    if (terms.hidesUsage && !isUsageOnly(event)) send(line);
  });

  response.writeHead(status, forwardable(answer.headers)).flushHeaders();
  let broke: string | null = null;
  try {
    for await (const chunk of answer) {
      if (!(isStream && terms.hidesUsage)) send(chunk);
      (isStream ? lines : whole).push(chunk);
      if (response.writableNeedDrain) await once(response, "drain", { signal });
    }
    lines.flush();
    response.end(masked.flush());
  } catch (error) {
    broke = messageOf(error);
  }
  const fault = signal.aborted ? null : `its answer was cut short${broke ? ` (${broke})` : ""}`;
  if (broke) response.destroy();

  if (status >= 300)
    return { kind: "refused", status, message: terms.secrets.maskText(complaintIn(whole.text())) };
  if (!isStream) meter.see(parseJson(whole.text()));
  return (isStream ? meter.complete : !broke) ? { kind: "answered", meter } : { kind: "cut", meter, fault };
}

/** An error in the shape that both vendors' SDKs read. */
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

function complaintIn(body: string): string {
  const message = (parseJson(body) as { error?: { message?: unknown } } | undefined)?.error?.message;
  return (typeof message === "string" ? message : body).trim().slice(0, 500);
}
