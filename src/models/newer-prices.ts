import type { ModelPrice, Provider } from "@pydantic/genai-prices";

/** A request with more input than this is billed at the higher rate as a whole. */
const LONG_CONTEXT = 272_000;

const tiered = (base: number, long: number): ModelPrice[string] => ({
  base,
  tiers: [{ start: LONG_CONTEXT, price: long }],
});

/** List prices of December 2026, in dollars for a million tokens, of default models that the price library lacks. */
const PRICES: Record<string, Record<string, ModelPrice>> = {
  anthropic: {
    "claude-opus-5-6": {
      input_mtok: 4,
      cache_read_mtok: 0.2,
      cache_write_mtok: 5,
      cache_write_1h_mtok: 8,
      output_mtok: 20,
      web_searches_kcount: 10,
    },
  },
  openai: {
    "gpt-6.3-astra": {
      input_mtok: tiered(8, 16),
      cache_read_mtok: tiered(0.4, 0.8),
      cache_write_mtok: tiered(10, 20),
      output_mtok: tiered(40, 60),
      web_searches_kcount: 10,
    },
  },
};

export function newerModels(providerId: string): Provider {
  const models = Object.entries(PRICES[providerId] ?? {}).map(([id, prices]) => ({
    id,
    match: { equals: id },
    prices,
  }));
  return { id: providerId, name: providerId, api_pattern: "", models };
}
