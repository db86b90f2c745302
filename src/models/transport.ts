import { readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import type { Dispatcher } from "undici";
import { messageOf } from "../core/errors.ts";
import { once as lazily } from "../lib/memo.ts";
import { quietly } from "../lib/quietly.ts";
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

/** No proxy can reach this machine's own servers. */
const LOOPBACK = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/;

/** The codes of an address that leads nowhere, and of a certificate that is not trusted. */
const UNREACHABLE =
  /^E(CONNREFUSED|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH)$|CONNECT_TIMEOUT|INVALID_(ARG|URL)|ERR_SSL/;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

/** Sends through the proxy, and trusts the certificate authorities, that these variables name. */
export function transport(env: NodeJS.ProcessEnv, silenceSec: number = LONGEST_SILENCE_SEC): Send {
  const dispatchers = lazily(() => openDispatchers(env));
  return async ({ url, method, headers, body, signal }) => {
    const { hostname, origin, pathname, search } = new URL(url);
    const { direct, proxied } = await dispatchers();
    const answer = await (LOOPBACK.test(hostname) ? direct : proxied).request({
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

async function openDispatchers(env: NodeJS.ProcessEnv): Promise<Record<"direct" | "proxied", Dispatcher>> {
  const { Agent, EnvHttpProxyAgent } = await import("undici");
  const tls = { ca: authoritiesOf(env) };
  // A router forgets a silent connection.
  const connect = { ...tls, keepAlive: true, keepAliveInitialDelay: 30_000 };
  const direct = new Agent({ connect });
  const proxyIn = (name: string): string => {
    const address = env[name.toLowerCase()] || env[name] || "";
    return address && !address.includes("://") ? `http://${address}` : address;
  };
  const [httpProxy, httpsProxy] = [proxyIn("HTTP_PROXY"), proxyIn("HTTPS_PROXY")];
  if (!httpProxy && !httpsProxy) return { direct, proxied: direct };
  const noProxy = env.no_proxy || env.NO_PROXY || "";
  // Many proxies open a tunnel to port 443 alone, so plain HTTP goes without one.
  const options = { httpProxy, httpsProxy, noProxy, connect, proxyTls: tls, proxyTunnel: false };
  return { direct, proxied: withoutWarnings(() => new EnvHttpProxyAgent(options)) };
}

/** Node reads `NODE_EXTRA_CA_CERTS` by itself, but not the variable that OpenSSL, Python and curl read. */
function authoritiesOf({ SSL_CERT_FILE, NODE_EXTRA_CA_CERTS }: NodeJS.ProcessEnv): string[] | undefined {
  if (!SSL_CERT_FILE) return undefined;
  const own = [SSL_CERT_FILE, NODE_EXTRA_CA_CERTS].map(
    (path) => path && quietly(() => readFileSync(path, "utf8")),
  );
  return [...rootCertificates, ...own.flatMap((text) => text || [])];
}

function basicAuthOf(url: string): Record<string, string> {
  const { username, password } = new URL(url);
  const pair = decodeURIComponent(`${username}:${password}`);
  return username ? { authorization: `Basic ${Buffer.from(pair).toString("base64")}` } : {};
}

/** The last undici that runs on every Node 20 prints that its proxy agent is experimental. */
function withoutWarnings<Value>(make: () => Value): Value {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return make();
  } finally {
    process.emitWarning = emitWarning;
  }
}
