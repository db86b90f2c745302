import type { Tokens, Wire } from "../core/model.ts";

/** The usage fields of every wire, and those that DeepSeek and Moonshot add for their caches. */
interface WireUsage {
  input_tokens?: number;
  prompt_tokens?: number;
  output_tokens?: number;
  completion_tokens?: number;
  input_tokens_details?: { cached_tokens?: number };
  prompt_tokens_details?: { cached_tokens?: number };
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
  cache_creation?: { ephemeral_1h_input_tokens?: number };
  prompt_cache_hit_tokens?: number;
  cached_tokens?: number;
  promptTokenCount?: number;
  cachedContentTokenCount?: number;
  candidatesTokenCount?: number;
  thoughtsTokenCount?: number;
}

interface WireError {
  type?: string;
  code?: string | number;
  message?: string;
}

interface WireEvent extends WireError {
  usage?: WireUsage | null;
  error?: WireError | null;
  usageMetadata?: WireUsage;
  choices?: { finish_reason?: string | null }[];
  candidates?: { finishReason?: string }[];
  promptFeedback?: { blockReason?: string };
  response?: WireEvent;
}

export interface BilledTokens extends Tokens {
  /** The part of `input` that was written to the cache, and the part of that which is kept for an hour. */
  cacheWrite: number;
  cacheWriteHour: number;
}

export const NO_TOKENS: BilledTokens = { input: 0, cached: 0, output: 0, cacheWrite: 0, cacheWriteHour: 0 };

const LAST_EVENTS = new Set([
  "response.completed",
  "response.incomplete",
  "response.failed",
  "message_stop",
  "error",
]);

/** Errors in what the agent asked for, as against the provider's own. */
const REQUEST_ERRORS = /context_length|invalid_request|invalid_prompt|request_too_large|\b400\b/;

/** Follows one answer, whole or as a stream of events. */
export class Meter {
  /** Whether a stream has had its last event. */
  complete = false;
  /** Whether an answer that began well ended in an error. */
  failed = false;
  /** That error, if it is the provider's own. */
  fault: string | null = null;
  readonly #wire: Wire;
  #usage: WireUsage | undefined;

  constructor(wire: Wire) {
    this.#wire = wire;
  }

  see(data: unknown): void {
    if (typeof data !== "object" || data === null) return;
    // Google's stream is a list, where it is not asked for as events.
    if (Array.isArray(data)) for (const each of data) this.see(each);
    const event = data as WireEvent;
    const usage =
      event.usage ??
      event.usageMetadata ??
      event.response?.usage ??
      (data as { message?: WireEvent }).message?.usage;
    // Later figures are running totals, and may leave out what has not changed.
    if (usage)
      this.#usage = {
        ...this.#usage,
        ...Object.fromEntries(Object.entries(usage).filter(([, value]) => value !== null)),
      };
    if (isLast(event)) this.complete = true;
    const error = event.error ?? event.response?.error ?? (event.type === "error" ? event : null);
    if (!error) return;
    this.complete = true;
    this.failed = true;
    if (!REQUEST_ERRORS.test(`${error.type} ${error.code}`))
      this.fault = error.message ?? "an error in the stream";
  }

  tokens(): BilledTokens | null {
    const usage = this.#usage;
    if (!usage) return null;
    const cacheWrite = usage.cache_creation_input_tokens ?? 0;
    const cached =
      usage.cache_read_input_tokens ??
      (usage.input_tokens_details ?? usage.prompt_tokens_details)?.cached_tokens ??
      usage.prompt_cache_hit_tokens ??
      usage.cached_tokens ??
      usage.cachedContentTokenCount ??
      0;
    // Anthropic counts only the input that no cache touched.
    const input =
      (usage.input_tokens ?? usage.prompt_tokens ?? usage.promptTokenCount ?? 0) +
      (this.#wire === "anthropic" ? cached + cacheWrite : 0);
    const output =
      usage.output_tokens ??
      usage.completion_tokens ??
      (usage.candidatesTokenCount ?? 0) + (usage.thoughtsTokenCount ?? 0);
    return {
      input,
      cached,
      output,
      cacheWrite,
      cacheWriteHour: usage.cache_creation?.ephemeral_1h_input_tokens ?? 0,
    };
  }
}

function isLast({ type = "", choices, candidates, promptFeedback }: WireEvent): boolean {
  return (
    LAST_EVENTS.has(type) ||
    (Array.isArray(choices) && choices.some((choice) => choice?.finish_reason)) ||
    (Array.isArray(candidates) && candidates.some((candidate) => candidate?.finishReason)) ||
    promptFeedback?.blockReason !== undefined
  );
}
