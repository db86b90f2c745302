import type { Duplex } from "node:stream";

/**
 * A wire is an API protocol for calling a model. `openai` is Chat Completions, which most hosts speak. `responses` is
 * OpenAI's newer API.
 */
export const WIRES = ["openai", "responses", "anthropic", "google"] as const;

export type Wire = (typeof WIRES)[number];

/** Each wire's base URL, as its vendor's SDK expects it. */
export type WireUrls = Record<Wire, string>;

/** The provider that gets a protocol's calls when no model is named. */
export const VENDORS: Readonly<Record<Wire, string>> = {
  openai: "openai",
  responses: "openai",
  anthropic: "anthropic",
  google: "google",
};

/** What a sandbox holds in place of any real key. */
export const PLACEHOLDER_KEY = "holdout-placeholder-key";

export interface ModelChoice {
  provider: string;
  name: string;
}

/** A model that repeats its prompt and costs nothing. */
export const ECHO: ModelChoice = { provider: "echo", name: "echo" };

export function modelLabel({ provider, name }: ModelChoice): string {
  return provider === ECHO.provider ? ECHO.name : `${provider}:${name}`;
}

/** `input` includes `cached`. */
export interface Tokens {
  input: number;
  cached: number;
  output: number;
}

/** Dollars for a million tokens. Reading and writing the cache cost as other input does, unless they are given. */
export interface Price {
  input: number;
  cached?: number;
  cache_write?: number;
  output: number;
}

/** A provider as `holdout.toml` adds or amends it: an address for each wire, its key's variable, and more headers. */
export type ProviderSettings = Partial<WireUrls> & { key_env?: string; headers?: Record<string, string> };

/** One answered request, as metered at the gateway. What the provider did not report is `null`. */
export interface ModelCall {
  model: string;
  tokens: Tokens | null;
  costUsd: number | null;
  /** Where a part has no known price, and `costUsd` is thus `null`: what the rest cost, and the parts. */
  knownUsd?: number;
  unpriced?: string[];
  /** The answer did not arrive whole, so only what was reported until then is counted. */
  cut?: true;
  /** How many calls it sums up, where another harness kept only totals. 0 if that is unknown. */
  count?: number;
}

/** The most that one session may use. A call starts only while it is under each. */
export interface Caps {
  calls?: number;
  tokens?: number;
  usd?: number;
}

export interface SessionOptions {
  /** The model under test. Its provider gets the calls on each wire that it speaks. */
  model: ModelChoice | null;
  /** Whether every call goes to `model`, whichever the client names. */
  fixed?: boolean;
  /** The reasoning effort of every call on an OpenAI wire, whichever the client asks for. */
  effort?: string;
  /** `model` is being scored, so the client may not have a dearer one do its work. */
  scored?: boolean;
  /** The client has no public network, and so may not reach the web through its provider. */
  offline?: boolean;
  caps?: Caps;
  /** The variable of a subscription token that this client may use. */
  subscription?: string;
  /** Each paid call waits for this, off the client's clock. It is refused if this rejects. */
  beforeCall?(): Promise<void>;
  onCall(call: ModelCall): void;
  /** Is told when the client begins to wait for a retry or for room in the budget, and when that ends. */
  onWaiting?(isWaiting: boolean): void;
}

/**
 * Why a session's client did not get what it asked for. A `fault` is the provider's, a `cap` is a limit that the
 * client reached, and `stop-run` is nobody's fault, such as the run's budget or a usage limit.
 */
export interface SessionEnd {
  kind: "fault" | "cap" | "stop-run";
  message: string;
}

/** What the gateway saw of a session, which tells whose fault a turn's bad end was. */
export interface SessionAccount {
  /** Whether a model answered the client, or declined what it sent. */
  reachedModel: boolean;
  /** What the client was still waiting on at the end: a silent provider, or a refusal that was being waited out. */
  unanswered?: string;
  /** The provider's own tools that the client asked for, and did not get. */
  blockedTools: string[];
}

/** The gateway as one caller uses it, such as an agent during one turn or a verifier during one run. */
export interface GatewaySession {
  accept(connection: Duplex): void;
  /** The addresses, given the port that leads to `accept`. */
  urls(port: number): WireUrls;
  /** The addresses on this machine's loopback, for a client outside any sandbox. */
  hostUrls(): Promise<WireUrls>;
  /** Aborts once no further call can succeed. */
  readonly stopped: AbortSignal;
  /** Cuts what is still in flight. Resolves to what stopped the session, or the fault that its last call ended in. */
  close(): Promise<SessionEnd | null>;
  /** Complete once the session is closed. */
  account(): SessionAccount;
}

export interface Gateway {
  open(terms: SessionOptions): GatewaySession;
  /** Why no more work should start, with the fix: a spent budget, a usage limit or a refused key. */
  stopReason(): string | null;
}

/** The variables by which the vendors' SDKs find the gateway. */
export function gatewayEnv(urls: WireUrls): Record<string, string> {
  return {
    OPENAI_BASE_URL: urls.openai,
    OPENAI_API_KEY: PLACEHOLDER_KEY,
    ANTHROPIC_BASE_URL: urls.anthropic,
    ANTHROPIC_API_KEY: PLACEHOLDER_KEY,
    GOOGLE_GEMINI_BASE_URL: urls.google,
    GEMINI_API_KEY: PLACEHOLDER_KEY,
  };
}
