import type { Wire } from "../core/model.ts";
import { isObject } from "../lib/parse/json.ts";
import type { WireError } from "./refusals.ts";
import { readUsage, type Usage, type WireUsage } from "./usage.ts";

interface WireEvent extends WireError {
  model?: string;
  service_tier?: string | null;
  usage?: WireUsage | null;
  error?: WireError | string | null;
  usageMetadata?: WireUsage;
  choices?: { finish_reason?: string | null; delta?: Record<string, unknown>; error?: WireError }[];
  candidates?: { finishReason?: string; groundingMetadata?: { webSearchQueries?: string[] } }[];
  promptFeedback?: { blockReason?: string };
  output?: { type?: string; action?: { type?: string } }[];
  response?: WireEvent;
}

const LAST_EVENTS = new Set([
  "response.completed",
  "response.incomplete",
  "response.failed",
  "message_stop",
  "error",
]);

/** The events that a provider sends before its model has done anything, or only to keep the connection. */
const PREAMBLE = /^(ping|keepalive|message_start|response\.(created|queued|in_progress|metadata))$/;

/** The items of a Responses answer that are billed by the call, with the price list's name for each. */
const BILLED_ITEMS: Record<string, string> = {
  web_search_call: "web_searches",
  file_search_call: "storage_searches",
  code_interpreter_call: "code_interpreter_calls",
  image_generation_call: "image_generation_calls",
};

/** Follows one answer, whole or as a stream of events. */
export class Meter {
  /** Whether a stream has had its last event. */
  complete = false;
  /** How many events have shown the model at work. */
  progress = 0;
  /** The error that the answer ended in, though its status was 200. */
  error: WireError | null = null;
  readonly #wire: Wire;
  #usage: WireUsage | undefined;
  #tier: string | undefined;
  #model: string | undefined;
  #toolCalls: Record<string, number> = {};

  constructor(wire: Wire) {
    this.#wire = wire;
  }

  see(data: unknown): void {
    // Google's stream is a list, where it is not asked for as events.
    if (Array.isArray(data)) for (const each of data) this.see(each);
    if (!isObject(data)) return;
    const event = data as WireEvent;
    const whole = event.response ?? (isObject(data.message) ? (data.message as WireEvent) : event);
    const usage = event.usage ?? event.usageMetadata ?? whole.usage;
    // Later figures are running totals, and may leave out what has not changed.
    if (usage)
      this.#usage = {
        ...this.#usage,
        ...Object.fromEntries(Object.entries(usage).filter(([, value]) => value !== null)),
      };
    this.#tier = whole.service_tier ?? this.#tier;
    if (typeof whole.model === "string") this.#model = whole.model;
    this.#toolCalls = { ...this.#toolCalls, ...toolCallsIn(whole) };
    const error =
      event.error ?? whole.error ?? event.choices?.[0]?.error ?? (event.type === "error" && event);
    if (error) this.error = typeof error === "string" ? { message: error } : error;
    else if (!isPreamble(event)) this.progress += 1;
    if (error || isLast(event)) this.complete = true;
  }

  usage(): Usage | null {
    if (!this.#usage) return null;
    const usage = readUsage(this.#wire, { service_tier: this.#tier, ...this.#usage }, this.#toolCalls);
    return { ...usage, servedBy: this.#model };
  }
}

function toolCallsIn({ output, candidates }: WireEvent): Record<string, number> {
  const queries = candidates?.[0]?.groundingMetadata?.webSearchQueries?.length;
  const counts: Record<string, number> = queries ? { web_searches: queries } : {};
  for (const item of Array.isArray(output) ? output : []) {
    const name = BILLED_ITEMS[item?.type ?? ""];
    // Opening a page, or finding text in it, is free.
    if (name && (item.action?.type ?? "search") === "search") counts[name] = (counts[name] ?? 0) + 1;
  }
  return counts;
}

function isPreamble({ type = "", choices }: WireEvent): boolean {
  if (!Array.isArray(choices)) return PREAMBLE.test(type);
  return choices.every(
    (choice) =>
      choice?.delta &&
      !choice.finish_reason &&
      Object.entries(choice.delta).every(([key, value]) => key === "role" || !value),
  );
}

function isLast({ type = "", choices, candidates, promptFeedback }: WireEvent): boolean {
  return (
    LAST_EVENTS.has(type) ||
    (Array.isArray(choices) && choices.some((choice) => choice?.finish_reason)) ||
    (Array.isArray(candidates) && candidates.some((candidate) => candidate?.finishReason)) ||
    promptFeedback?.blockReason !== undefined
  );
}
