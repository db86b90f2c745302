import { resolve } from "node:path";
import type { ModelChoice } from "../../core/model.ts";
import type { Task } from "../../core/task.ts";
import { Providers } from "../../models/providers.ts";
import type { Context } from "../context.ts";
import { ID_RULES, type IdRule } from "../plan/id-rule.ts";
import { readIdRule } from "../store/manifest.ts";
import type { Config } from "./config.ts";
import { readConfig } from "./config.ts";
import type { ResolvedOptions, RunOptions } from "./options.ts";
import type { WithPreset } from "./preset.ts";
import { withPreset } from "./preset.ts";
import { Models } from "./run-models.ts";

/** A command's options once presets and the settings file have been applied. No trials are planned yet. */
export interface Settings {
  options: ResolvedOptions;
  /** As their benchmarks read them. */
  tasks: Task[];
  config: Config;
  models: Models;
  judges: ModelChoice[];
  /** This machine's variables, with real model keys replaced. */
  hostEnv: NodeJS.ProcessEnv;
  /** What no sandbox may see. */
  hidden: string[];
  ids: IdRule;
  presetOf: WithPreset<RunOptions>["recordOf"];
}

export async function resolveSettings(
  given: RunOptions & { out: string },
  loaded: Task[],
  context: Context,
): Promise<Settings> {
  const { log, benchmarks } = context;
  const { options: preset, tasks, recordOf } = withPreset(given, loaded, benchmarks);
  const { out, attempts = 1, sandbox = "auto", engine = "local" } = preset;
  const options = { ...preset, attempts, sandbox, engine };
  const config = readConfig(options.config, log);
  const env =
    options.engine === "temporal"
      ? new Providers(process.env, config.providers).withStandInKeys()
      : process.env;
  const models = new Models(config, log, env);
  context.onBenchmarks?.(benchmarks.filter(({ name }) => tasks.some(({ benchmark }) => benchmark === name)));
  const judges = await models.parse(options.judges ?? [], "--judge");
  if (options.budget !== undefined) await models.assertPriced(judges, "--budget");
  return {
    options,
    tasks,
    config,
    models,
    judges,
    hostEnv: models.providers.shield(env),
    hidden: [out, ...options.sources, ...tasks.map(({ source }) => source)].map((path) => resolve(path)),
    ids: ID_RULES[readIdRule(out)],
    presetOf: recordOf,
  };
}
