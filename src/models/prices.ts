import { type ModelChoice, modelLabel, type Price } from "../core/model.ts";
import type { BilledTokens } from "./meter.ts";

/** The user's own price or else the list price, in dollars, or `null` where it is not known. */
export async function priceOf(
  { provider, name }: ModelChoice,
  tokens: BilledTokens,
  own: Record<string, Price>,
): Promise<number | null> {
  const price = own[modelLabel({ provider, name })];
  if (price) {
    const { input, cached = input, output } = price;
    return ((tokens.input - tokens.cached) * input + tokens.cached * cached + tokens.output * output) / 1e6;
  }
  const { calcPrice } = await import("@pydantic/genai-prices");
  const usage = {
    input_tokens: tokens.input,
    cache_read_tokens: tokens.cached,
    cache_write_tokens: tokens.cacheWrite,
    ...(tokens.cacheWriteHour > 0 ? { cache_write_1h_tokens: tokens.cacheWriteHour } : {}),
    output_tokens: tokens.output,
  };
  try {
    return calcPrice(usage, name, { providerId: provider })?.total_price ?? null;
  } catch {
    // It refuses counts that contradict each other.
    return null;
  }
}
