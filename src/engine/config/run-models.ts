import { gatherProblems, InputError } from "../../core/errors.ts";
import type { Judge } from "../../core/judge.ts";
import { type Logger, SILENT } from "../../core/logger.ts";
import { type Gateway, type ModelChoice, modelLabel } from "../../core/model.ts";
import { Budget } from "../../models/budget.ts";
import { createGateway } from "../../models/gateway.ts";
import { type JudgeOptions, modelJudge } from "../../models/judge.ts";
import { Prices } from "../../models/prices.ts";
import { Providers } from "../../models/providers.ts";
import type { Config } from "./config.ts";

/** The models that can be called with this machine's variables and the settings file. */
export class Models {
  readonly providers: Providers;
  readonly prices: Prices;
  readonly #config: Config;

  constructor(config: Config, log: Logger = SILENT, env: NodeJS.ProcessEnv = process.env) {
    this.providers = new Providers(env, config.providers);
    this.prices = new Prices(config.prices, log);
    this.#config = config;
  }

  /** Each distinct model. `flag` is how the user named them. */
  async parse(names: string[], flag: string): Promise<ModelChoice[]> {
    const models = await gatherProblems(names, (name) => this.providers.parse(name, flag));
    return [...new Map(models.map((model) => [modelLabel(model), model])).values()];
  }

  /** What the user must do before these can be asked. */
  missingKeys(models: ModelChoice[], flag: string): string[] {
    return models.flatMap((model) => {
      const upstream = this.providers.upstream(model.provider, this.#judgeOptions(model).wire);
      return typeof upstream === "string" ? [`${flag} ${modelLabel(model)}: ${upstream}`] : [];
    });
  }

  async assertPriced(models: ModelChoice[], flag: string): Promise<void> {
    await gatherProblems(models, async (model) => {
      const missing = await this.prices.missingPrice(model);
      if (missing) throw new InputError(`${flag}: ${missing}`);
    });
  }

  /** `earlier` is what has already been spent of the budget. */
  gateway(budgetUsd?: number, earlier?: { usd: number; calls: number }): Gateway {
    return this.gatewayOn(budgetUsd === undefined ? undefined : new Budget(budgetUsd, earlier));
  }

  gatewayOn(budget: Budget | undefined): Gateway {
    return createGateway(this.providers, {
      prices: this.prices,
      retries: this.#config.gateway.retries,
      waitSec: this.#config.gateway.wait_sec,
      silenceSec: this.#config.gateway.silence_sec,
      budget,
    });
  }

  judges(models: ModelChoice[], gateway: Gateway): Judge[] {
    return models.map((model) => modelJudge(gateway, this.#judgeOptions(model)));
  }

  #judgeOptions(model: ModelChoice): JudgeOptions {
    const [wire = "openai"] = this.providers.wiresOf(model.provider);
    return { model, wire, timeoutSec: this.#config.gateway.judge_timeout_sec };
  }
}
