import type { PriceCalculation } from "@pydantic/genai-prices";
import { type Logger, SILENT } from "../core/logger.ts";
import { ECHO, type ModelChoice, modelLabel, type Price } from "../core/model.ts";
import { quietly } from "../lib/quietly.ts";
import { CATALOG } from "./catalog.ts";
import { newerModels } from "./newer-prices.ts";
import { type BilledTokens, NO_TOKENS, NO_USAGE, type Usage } from "./usage.ts";

/** In dollars. If any part is `unpriced`, `usd` is a lower bound. */
export interface Bill {
  usd: number;
  unpriced: string[];
}

type Pass = Pick<Usage, "extras" | "terms" | "servedBy"> & { tokens: BilledTokens };

/** The key of each extra's rate in the price list. */
const RATE_KEYS: Record<string, string> = {
  web_searches: "web_searches_kcount",
  storage_searches: "storage_searches_kcount",
  input_audio_tokens: "input_audio_mtok",
  output_audio_tokens: "output_audio_mtok",
  output_image_tokens: "output_image_mtok",
};

/** Anthropic's surcharge for inference in the United States alone, which the price list lacks. */
const US_ONLY = 1.1;

/** Slow tiers cost half, and so the ordinary rate is no lower bound for them. */
const SLOW_TIER = /flex|batch/;

/** The call by which two models' prices are compared. */
const SAMPLE: Usage = { ...NO_USAGE, passes: [{ tokens: { ...NO_TOKENS, input: 10_000, output: 1000 } }] };

/** The user's own prices, by `provider:name`, and the list prices of all other models. */
export class Prices {
  readonly #own: Record<string, Price>;
  readonly #log: Logger;
  readonly #warned = new Set<string>();

  constructor(own: Record<string, Price> = {}, log: Logger = SILENT) {
    this.#own = own;
    this.#log = log;
  }

  async billFor(model: ModelChoice, usage: Usage): Promise<Bill> {
    if (model.provider === ECHO.provider) return { usd: 0, unpriced: [] };
    if (usage.statedUsd !== undefined) return { usd: usage.statedUsd, unpriced: [] };
    const bills = await Promise.all(
      usage.passes.map(({ model: name = model.name, tokens }, index) => {
        const isCalled = name === model.name || name === usage.servedBy;
        const pass = { tokens, terms: usage.terms, extras: index === 0 ? usage.extras : {} };
        return isCalled
          ? this.#billPass(model, { ...pass, servedBy: usage.servedBy })
          : this.#billPass({ ...model, name }, pass);
      }),
    );
    return {
      usd: bills.reduce((sum, { usd }) => sum + usd, 0),
      unpriced: [...new Set(bills.flatMap(({ unpriced }) => unpriced))],
    };
  }

  /** Why no budget can be kept on this model, with the fix. `null` if one can. */
  async missingPrice(model: ModelChoice): Promise<string | null> {
    if (CATALOG[model.provider]?.statesCost) return null;
    if ((await this.billFor(model, NO_USAGE)).unpriced.length === 0) return null;
    const label = modelLabel(model);
    return `${label} has no known price, so no budget can be kept on it. Give its input and output prices under [prices."${label}"] in holdout.toml.`;
  }

  /** Whether both prices are known, and the first is the higher. */
  async isDearer(model: ModelChoice, than: ModelChoice): Promise<boolean> {
    const [one, other] = [await this.billFor(model, SAMPLE), await this.billFor(than, SAMPLE)];
    return one.unpriced.length + other.unpriced.length === 0 && one.usd > other.usd;
  }

  async #billPass(model: ModelChoice, pass: Pass): Promise<Bill> {
    const label = modelLabel(model);
    const price = this.#own[label];
    if (!price) return listBill(model, pass);
    const { tokens, extras, terms } = pass;
    if (price.cached === undefined && tokens.cached > 0 && !this.#warned.has(label)) {
      this.#warned.add(label);
      this.#log.warn(
        `${label} reads from a cache, which is priced as other input. Add "cached" to its [prices].`,
      );
    }
    const { input, cached = input, cache_write: written = input, output } = price;
    const fresh = Math.max(0, tokens.input - tokens.cached - tokens.cacheWrite);
    const usd =
      (fresh * input + tokens.cached * cached + tokens.cacheWrite * written + tokens.output * output) / 1e6;
    return lacking(usd, Object.keys(extras), Object.entries(terms));
  }
}

async function listBill(model: ModelChoice, { tokens, extras, terms, servedBy }: Pass): Promise<Bill> {
  const unknown = { usd: 0, unpriced: [modelLabel(model)] };
  const { priceList: providerId, hasDeployments } = CATALOG[model.provider] ?? {};
  if (!providerId) return unknown;
  const { calcPrice } = await import("@pydantic/genai-prices");
  const name = (hasDeployments && servedBy) || model.name;
  const calculate = (more: [string, number][]): PriceCalculation | null | undefined => {
    const usage = {
      input_tokens: tokens.input,
      cache_read_tokens: tokens.cached,
      cache_write_tokens: tokens.cacheWrite,
      ...(tokens.cacheWriteHour > 0 ? { cache_write_1h_tokens: tokens.cacheWriteHour } : {}),
      output_tokens: tokens.output,
      ...Object.fromEntries(more),
    };
    // It refuses counts that contradict each other.
    return quietly(
      () =>
        calcPrice(usage, name, { providerId, priceContext: terms }) ??
        calcPrice(usage, name, { provider: newerModels(providerId) }),
    );
  };
  const plain = calculate([]);
  if (!plain) return unknown;

  // The library passes over a count or a tier that it has no rate for, so those are looked for here.
  const rated = Object.entries(extras).filter(
    ([extra]) => plain.model_price[RATE_KEYS[extra] ?? ""] !== undefined,
  );
  const whole = rated.length > 0 ? calculate(rated) : plain;
  const unrated = Object.keys(extras).filter((extra) => !whole || !rated.some(([each]) => each === extra));
  const isUsOnly = providerId === "anthropic" && terms.inference_geo === "us";
  const unlisted = Object.entries(terms).filter(
    ([term, value]) =>
      !(isUsOnly && term === "inference_geo") &&
      !plain.model.price_variants?.some(({ when }) => when[term] === value),
  );
  const surcharge = isUsOnly ? plain.total_price * (US_ONLY - 1) : 0;
  return lacking((whole ?? plain).total_price + surcharge, unrated, unlisted);
}

/** A bill at the ordinary rates, which has no rate for these extras and terms. */
function lacking(usd: number, extras: string[], terms: [string, string][]): Bill {
  return {
    usd: terms.some(([, value]) => SLOW_TIER.test(value)) ? usd / 2 : usd,
    unpriced: [...extras, ...terms.map(([term, value]) => `${term}=${value}`)],
  };
}
