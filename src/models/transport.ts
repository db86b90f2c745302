import type { Dispatcher } from "undici";
import { messageOf } from "../core/errors.ts";
import { once as lazily } from "../lib/memo.ts";
import { isLoopback, openDispatcher, proxySettings } from "../lib/os/network.ts";
import type { Answer } from "./routes.ts";

export interface Outgoing {
  url: string;
  method: string;
  headers: Record<string, string>;
  body: Buffer;
  signal: AbortSignal;
}

/** Sends one request, and resolves once its answer begins. */
export type Send = (request: Outgoing) => Promise<Answer>;

/** A model may think for many minutes before it says anything. */
const LONGEST_SILENCE_SEC = 1800;

/** A router forgets a silent connection. */
const KEEP_ALIVE = { keepAlive: true, keepAliveInitialDelay: 30_000 };

/** The codes of an address that leads nowhere, and of a certificate that is not trusted. */
const UNREACHABLE =
  /^E(CONNREFUSED|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH)$|CONNECT_TIMEOUT|INVALID_(ARG|URL)|ERR_SSL/;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

/** Sends through the proxy, and trusts the certificate authorities, that these variables name. */
export function transport(env: NodeJS.ProcessEnv, silenceSec: number = LONGEST_SILENCE_SEC): Send {
  const direct = lazily(() => openDispatcher(undefined, env, KEEP_ALIVE));
  const proxied = lazily(async () => openDispatcher(proxySettings(env), env, KEEP_ALIVE));
  return async ({ url, method, headers, body, signal }) => {
    const { origin, pathname, search } = new URL(url);
    const dispatcher = await (isLoopback(url) ? direct() : proxied());
    const answer = await dispatcher.request({
      origin,
      path: pathname + search,
      method: method as Dispatcher.HttpMethod,
      headers: { ...basicAuthOf(url), ...headers, "accept-encoding": "identity" },
      body: body.length > 0 ? body : undefined,
      signal,
      headersTimeout: silenceSec * 1000,
      bodyTimeout: silenceSec * 1000,
    });
    // A body that nobody reads any more still reports its end as an error.
    answer.body.on("error", () => {});
    return { status: answer.statusCode, headers: answer.headers, body: answer.body };
  };
}

/** Why a request got no answer, and whether that may well be a mistake in the set-up. */
export function readLoss(url: string, error: unknown): { message: string; isUnreachable: boolean } {
  const code = String((error as NodeJS.ErrnoException).code);
  const cause = messageOf(error) || code;
  const fix = UNTRUSTED.test(code) ? ". Name your certificate authority's file in NODE_EXTRA_CA_CERTS" : "";
  return {
    message: `${new URL(url).origin} cannot be reached (${cause})${fix}`,
    isUnreachable: UNREACHABLE.test(code) || UNTRUSTED.test(code) || cause.startsWith("Proxy response"),
  };
}

function basicAuthOf(url: string): Record<string, string> {
  const { username, password } = new URL(url);
  const pair = decodeURIComponent(`${username}:${password}`);
  return username ? { authorization: `Basic ${Buffer.from(pair).toString("base64")}` } : {};
}
