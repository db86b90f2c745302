import { readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import type { Dispatcher } from "undici";
import { InputError } from "../../core/errors.ts";
import { Memo } from "../memo.ts";
import { quietly } from "../quietly.ts";

/** A proxy on another machine cannot reach this one's loopback. */
const LOOPBACK = /^(localhost|.*\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/;
const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/;
const SYSTEM_AUTHORITIES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];

type ProxySettings = Record<"httpProxy" | "httpsProxy" | "noProxy", string>;

const dispatchers = new Memo<Dispatcher>();

/**
 * `fetch`, but through the proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose, and trusting SSL_CERT_FILE as well
 * as NODE_EXTRA_CA_CERTS. The `cause` of a failure says what to do about either.
 */
export async function proxiedFetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
  const proxies = isLoopback(url) ? undefined : proxySettings();
  const authorities = String(url).startsWith("https:") && process.env.SSL_CERT_FILE;
  try {
    if (!proxies && !authorities) return await fetch(url, init);
    const dispatcher = await dispatchers.get(JSON.stringify([proxies, authorities]), () =>
      openDispatcher(proxies),
    );
    // Node's own `fetch` takes only a dispatcher of the version of undici that it was built with.
    const undici = await import("undici");
    return (await undici.fetch(url, { ...(init as object), dispatcher })) as unknown as Response;
  } catch (error) {
    throw withAdvice(error, proxies !== undefined);
  }
}

/** Connects through these proxies, or directly, and trusts the certificate authorities that `env` names. */
export async function openDispatcher(
  proxies: ProxySettings | undefined,
  env: NodeJS.ProcessEnv = process.env,
  socket: { keepAlive?: boolean; keepAliveInitialDelay?: number } = {},
): Promise<Dispatcher> {
  const { Agent, EnvHttpProxyAgent } = await import("undici");
  // Node reads NODE_EXTRA_CA_CERTS by itself, but not the variable that OpenSSL, Python and curl read.
  const tls = env.SSL_CERT_FILE ? { ca: [...rootCertificates, authorityBundle(env)] } : {};
  const connect = { ...tls, ...socket };
  if (!proxies) return new Agent({ connect });
  // Many proxies allow a tunnel only to port 443, so plain HTTP goes without one.
  const options = { ...proxies, connect, proxyTls: tls, proxyTunnel: false };
  // The last undici that runs on every Node 20 warns that this class is experimental.
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return new EnvHttpProxyAgent(options);
  } finally {
    process.emitWarning = emitWarning;
  }
}

export function isLoopback(url: string | URL): boolean {
  return URL.canParse(String(url)) && LOOPBACK.test(new URL(url).hostname);
}

export function proxySettings(env: NodeJS.ProcessEnv = process.env): ProxySettings | undefined {
  const [httpProxy, httpsProxy] = [proxyIn(env, "HTTP_PROXY"), proxyIn(env, "HTTPS_PROXY")];
  if (!httpProxy && !httpsProxy) return undefined;
  // As in curl, an entry stands for a host and its subdomains. undici wants one for each.
  const noProxy = variable(env, "NO_PROXY").replace(/\*?\.?([^\s,*]+)/g, "$1,.$1");
  return { httpProxy, httpsProxy, noProxy };
}

function variable(env: NodeJS.ProcessEnv, name: string): string {
  return (env[name.toLowerCase()] || env[name] || "").trim();
}

/** The error does not quote the address, which may hold a password. */
function proxyIn(env: NodeJS.ProcessEnv, name: string): string {
  const given = variable(env, name);
  const address = given && !given.includes("://") ? `http://${given}` : given;
  if (!address || (/^https?:/i.test(address) && URL.canParse(address))) return address;
  throw new InputError(
    `${name} is not the address of an HTTP proxy. Write it as http://HOST:PORT, and percent-encode a password in it`,
  );
}

/** `fetch` says only "fetch failed", and hides the reason one or more causes deep. */
function withAdvice(error: unknown, hasProxy: boolean): unknown {
  let root = error as NodeJS.ErrnoException;
  if (!(error instanceof TypeError && error.cause instanceof Error)) return error;
  while (root.cause instanceof Error) root = root.cause;
  const advice = UNTRUSTED.test(root.code ?? "")
    ? "; to trust a private certificate authority, name its PEM file in NODE_EXTRA_CA_CERTS"
    : hasProxy && "; a proxy is set, so check HTTPS_PROXY, HTTP_PROXY and NO_PROXY";
  if (!advice) return error;
  return new TypeError(error.message, { cause: new Error(`${root.message || root.code}${advice}`) });
}

/**
 * Every authority to trust, as PEM, or "" if the user names none. Unlike Node, programs such as pip replace their
 * own authorities with the file that they are given, so a private one must come with the public ones.
 */
export function authorityBundle(env: NodeJS.ProcessEnv): string {
  const read = (path: string | undefined): string =>
    (path && quietly(() => readFileSync(path, "utf8"))) || "";
  const [own, extra] = [read(env.SSL_CERT_FILE ?? env.REQUESTS_CA_BUNDLE), read(env.NODE_EXTRA_CA_CERTS)];
  if (!own && !extra) return "";
  const base = own || SYSTEM_AUTHORITIES.map(read).find(Boolean) || rootCertificates.join("\n");
  return [...new Set([base, extra])].join("\n").trim();
}
