import type { Tokens, Wire } from "../core/model.ts";

interface Details {
  cached_tokens?: number;
  cache_write_tokens?: number;
  cache_creation_input_tokens?: number;
  audio_tokens?: number;
}

type Modalities = { modality?: string; tokenCount?: number }[];

/** The usage fields of every wire, and those that other hosts add for their caches and their bills. */
export interface WireUsage {
  input_tokens?: number;
  prompt_tokens?: number;
  output_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  input_tokens_details?: Details;
  prompt_tokens_details?: Details;
  completion_tokens_details?: Details;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
  cache_creation?: { ephemeral_1h_input_tokens?: number };
  prompt_cache_hit_tokens?: number;
  cached_tokens?: number;
  promptTokenCount?: number;
  toolUsePromptTokenCount?: number;
  cachedContentTokenCount?: number;
  candidatesTokenCount?: number;
  thoughtsTokenCount?: number;
  promptTokensDetails?: Modalities;
  candidatesTokensDetails?: Modalities;
  server_tool_use?: Record<string, number>;
  iterations?: (WireUsage & { type?: string; model?: string | null })[];
  service_tier?: string;
  serviceTier?: string;
  trafficType?: string;
  speed?: string;
  inference_geo?: string;
  cost?: number | { total_cost?: number };
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null };
}

export interface BilledTokens extends Tokens {
  /** The part of `input` that was written to the cache, and the part of that which is kept for an hour. */
  cacheWrite: number;
  cacheWriteHour: number;
}

export const NO_TOKENS: BilledTokens = { input: 0, cached: 0, output: 0, cacheWrite: 0, cacheWriteHour: 0 };

/** All that one answer is billed for. */
export interface Usage {
  /** Its passes of a model. One with no `model` is the called model's. */
  passes: { model?: string; tokens: BilledTokens }[];
  /** What has a rate of its own, by the price list's name for it if it has one, such as `web_searches`. */
  extras: Record<string, number>;
  /** What changes every rate, such as `service_tier: "priority"`. The ordinary values are left out. */
  terms: Record<string, string>;
  /** What the provider says that it cost. */
  statedUsd?: number;
  /** The model that the answer names, which tells what is behind a deployment's own name. */
  servedBy?: string;
}

export const NO_USAGE: Usage = { passes: [{ tokens: NO_TOKENS }], extras: {}, terms: {} };

const ORDINARY = /^(|default|standard|auto|on.demand|global|not_available|.*unspecified)$/;

/** A field that counts something, and those among them that the totals already hold. */
const COUNT = /tokens|requests|count|queries|searches|sources|calls|images/i;
const IN_TOTALS =
  /cache|^(input|output|prompt|completion|total|reasoning|text)_tokens$|^(prompt|toolUsePrompt|candidates|thoughts|total)TokenCount$/;

/** `toolCalls` counts the provider's own tools that the answer shows, for wires whose usage does not. */
export function readUsage(wire: Wire, usage: WireUsage, toolCalls: Record<string, number>): Usage {
  const { web_search_requests, web_fetch_requests: _free, ...otherTools } = usage.server_tool_use ?? {};
  const unknown = Object.entries(usage).filter(([key]) => COUNT.test(key) && !IN_TOTALS.test(key));
  const extras = {
    ...toolCalls,
    ...(web_search_requests && { web_searches: web_search_requests }),
    ...otherTools,
    ...Object.fromEntries(unknown),
    input_audio_tokens:
      usage.prompt_tokens_details?.audio_tokens ?? countOf("AUDIO", usage.promptTokensDetails),
    output_audio_tokens:
      usage.completion_tokens_details?.audio_tokens ?? countOf("AUDIO", usage.candidatesTokensDetails),
    output_image_tokens: countOf("IMAGE", usage.candidatesTokensDetails),
  };
  const terms = {
    service_tier: usage.service_tier ?? usage.serviceTier ?? usage.trafficType,
    speed: usage.speed,
    inference_geo: usage.inference_geo,
  };
  return {
    passes: passesOf(wire, usage),
    extras: Object.fromEntries(
      Object.entries(extras).filter(([, count]) => typeof count === "number" && count > 0),
    ),
    terms: Object.fromEntries(
      Object.entries(terms)
        .map(([name, value]) => [name, String(value ?? "").toLowerCase()] as const)
        .filter(([, value]) => !ORDINARY.test(value)),
    ),
    statedUsd: statedCost(usage),
  };
}

export function tokensOf({ passes }: Usage): Tokens {
  const sum = (part: keyof Tokens): number => passes.reduce((total, { tokens }) => total + tokens[part], 0);
  return { input: sum("input"), cached: sum("cached"), output: sum("output") };
}

/** Anthropic's totals leave out a compaction and an advisor's work, which only `iterations` shows. */
function passesOf(wire: Wire, usage: WireUsage): Usage["passes"] {
  const iterations = Array.isArray(usage.iterations) ? usage.iterations : [];
  const hasAll = iterations.some(({ type }) => type === "message" || type === "fallback_message");
  const passes = iterations.map((each) => ({ model: each.model ?? undefined, tokens: billed(wire, each) }));
  return hasAll ? passes : [{ tokens: billed(wire, usage) }, ...passes];
}

function billed(wire: Wire, usage: WireUsage): BilledTokens {
  const details = usage.input_tokens_details ?? usage.prompt_tokens_details;
  const cacheWrite =
    usage.cache_creation_input_tokens ??
    details?.cache_write_tokens ??
    details?.cache_creation_input_tokens ??
    0;
  const cached =
    usage.cache_read_input_tokens ??
    details?.cached_tokens ??
    usage.prompt_cache_hit_tokens ??
    usage.cached_tokens ??
    usage.cachedContentTokenCount ??
    0;
  // Anthropic counts only the input that no cache touched.
  const input =
    (usage.input_tokens ?? usage.prompt_tokens ?? usage.promptTokenCount ?? 0) +
    (usage.toolUsePromptTokenCount ?? 0) +
    (wire === "anthropic" ? cached + cacheWrite : 0);
  const shown =
    usage.output_tokens ??
    usage.completion_tokens ??
    (usage.candidatesTokenCount ?? 0) + (usage.thoughtsTokenCount ?? 0);
  // Some hosts of Chat Completions count reasoning only in the total.
  const output = wire === "openai" ? Math.max(shown, (usage.total_tokens ?? 0) - input) : shown;
  return {
    input,
    cached,
    output,
    cacheWrite,
    cacheWriteHour: usage.cache_creation?.ephemeral_1h_input_tokens ?? 0,
  };
}

function countOf(wanted: string, modalities: Modalities | undefined): number {
  return (
    (Array.isArray(modalities) && modalities.find(({ modality }) => modality === wanted)?.tokenCount) || 0
  );
}

/** With the user's own key for the host behind it, OpenRouter's `cost` is only its fee. */
function statedCost({ cost, is_byok, cost_details }: WireUsage): number | undefined {
  const own = typeof cost === "object" ? cost.total_cost : cost;
  if (typeof own !== "number" || own < 0) return undefined;
  return own + ((is_byok && cost_details?.upstream_inference_cost) || 0);
}
