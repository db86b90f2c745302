import { type Logger, SILENT } from "../core/logger.ts";
import { ECHO, type ModelChoice, modelLabel, type Price } from "../core/model.ts";
import { CATALOG } from "./catalog.ts";
import { type BilledTokens, NO_TOKENS } from "./meter.ts";
import { newerModels } from "./newer-prices.ts";

/** The user's own prices, by `provider:name`, and the list prices of all other models. */
export class Prices {
  readonly #own: Record<string, Price>;
  readonly #log: Logger;
  readonly #warned = new Set<string>();

  constructor(own: Record<string, Price> = {}, log: Logger = SILENT) {
    this.#own = own;
    this.#log = log;
  }

  /** In dollars, or `null` where the price is not known. */
  async costOf(model: ModelChoice, tokens: BilledTokens): Promise<number | null> {
    const label = modelLabel(model);
    const price = this.#own[label];
    if (!price) return model.provider === ECHO.provider ? 0 : listCost(model, tokens);
    if (price.cached === undefined && tokens.cached > 0 && !this.#warned.has(label)) {
      this.#warned.add(label);
      this.#log.warn(
        `${label} reads from a cache, which is priced as other input. Add "cached" to its [prices].`,
      );
    }
    const { input, cached = input, cache_write: written = input, output } = price;
    const fresh = tokens.input - tokens.cached - tokens.cacheWrite;
    return (
      (fresh * input + tokens.cached * cached + tokens.cacheWrite * written + tokens.output * output) / 1e6
    );
  }

  /** Why no budget can be kept on this model, with the fix. `null` if one can. */
  async missingPrice(model: ModelChoice): Promise<string | null> {
    if ((await this.costOf(model, NO_TOKENS)) !== null) return null;
    const label = modelLabel(model);
    return `${label} has no known price, so no budget can be kept on it. Give its input and output prices under [prices."${label}"] in holdout.toml.`;
  }
}

async function listCost({ provider, name }: ModelChoice, tokens: BilledTokens): Promise<number | null> {
  const providerId = CATALOG[provider]?.priceList;
  if (!providerId) return null;
  const { calcPrice } = await import("@pydantic/genai-prices");
  const usage = {
    input_tokens: tokens.input,
    cache_read_tokens: tokens.cached,
    cache_write_tokens: tokens.cacheWrite,
    ...(tokens.cacheWriteHour > 0 ? { cache_write_1h_tokens: tokens.cacheWriteHour } : {}),
    output_tokens: tokens.output,
  };
  try {
    const listed =
      calcPrice(usage, name, { providerId }) ?? calcPrice(usage, name, { provider: newerModels(providerId) });
    return listed?.total_price ?? null;
  } catch {
    // It refuses counts that contradict each other.
    return null;
  }
}
