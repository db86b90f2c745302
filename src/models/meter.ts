import type { Tokens, Wire } from "../core/model.ts";

/** The usage fields of OpenAI's Responses and Chat Completions, and of Anthropic's Messages. */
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
}

interface WireError {
  type?: string;
  code?: string;
  message?: string;
}

interface WireEvent extends WireError {
  usage?: WireUsage | null;
  error?: WireError | null;
  choices?: { finish_reason?: string | null }[];
  response?: WireEvent;
}

export interface BilledTokens extends Tokens {
  /** The part of `input` that was written to the cache, and the part of that which is kept for an hour. */
  cacheWrite: number;
  cacheWriteHour: number;
}

const LAST_EVENTS = new Set([
  "response.completed",
  "response.incomplete",
  "response.failed",
  "message_stop",
  "error",
]);

/** Errors in what the agent asked for, as against the provider's own. */
const REQUEST_ERRORS = /context_length|invalid_request|invalid_prompt|request_too_large/;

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
    const event = data as WireEvent;
    const usage = event.usage ?? event.response?.usage ?? (data as { message?: WireEvent }).message?.usage;
    // Later figures are running totals, and may leave out what has not changed.
    if (usage)
      this.#usage = {
        ...this.#usage,
        ...Object.fromEntries(Object.entries(usage).filter(([, value]) => value !== null)),
      };
    if (
      LAST_EVENTS.has(event.type ?? "") ||
      (Array.isArray(event.choices) && event.choices.some((choice) => choice?.finish_reason))
    )
      this.complete = true;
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
      0;
    // Anthropic counts only the input that no cache touched.
    const input =
      (usage.input_tokens ?? usage.prompt_tokens ?? 0) +
      (this.#wire === "anthropic" ? cached + cacheWrite : 0);
    const output = usage.output_tokens ?? usage.completion_tokens ?? 0;
    return {
      input,
      cached,
      output,
      cacheWrite,
      cacheWriteHour: usage.cache_creation?.ephemeral_1h_input_tokens ?? 0,
    };
  }
}
