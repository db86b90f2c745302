import type { Duplex } from "node:stream";

export type Wire = "openai" | "anthropic";

/** What a sandbox holds in place of any real key. */
export const PLACEHOLDER_KEY = "holdout-placeholder-key";

export interface ModelChoice {
  provider: string;
  name: string;
}

export function modelLabel({ provider, name }: ModelChoice): string {
  return `${provider}:${name}`;
}

/** `input` includes `cached`. */
export interface Tokens {
  input: number;
  cached: number;
  output: number;
}

/** Dollars for a million tokens. Cached input costs as other input does, unless it is given. */
export interface Price {
  input: number;
  cached?: number;
  output: number;
}

/** One answered request, as metered at the gateway. What the provider did not report is `null`. */
export interface ModelCall {
  model: string;
  tokens: Tokens | null;
  costUsd: number | null;
  /** The answer did not arrive whole, so only what was reported until then is counted. */
  cut?: true;
}

/** One phase's way to the models. */
export interface GatewaySession {
  accept(connection: Duplex): void;
  /** Each wire's base URL, as its vendor's SDK expects it, given the port that leads to `accept`. */
  urls(port: number): Record<Wire, string>;
  /** Aborts when the provider refuses the key, since no retry can help. */
  readonly refused: AbortSignal;
  /** Cuts what is still in flight. Resolves to the transport fault that the last call ended in, if it did. */
  close(): Promise<string | null>;
}

export interface Gateway {
  open(model: ModelChoice | null, onCall: (call: ModelCall) => void): GatewaySession;
}

/** The variables by which the vendors' SDKs find the gateway. */
export function gatewayEnv(urls: Record<Wire, string>): Record<string, string> {
  return {
    OPENAI_BASE_URL: urls.openai,
    OPENAI_API_KEY: PLACEHOLDER_KEY,
    ANTHROPIC_BASE_URL: urls.anthropic,
    ANTHROPIC_API_KEY: PLACEHOLDER_KEY,
  };
}
