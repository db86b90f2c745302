import { InputError } from "../../core/errors.ts";
import type { Judge } from "../../core/judge.ts";
import type { Logger } from "../../core/logger.ts";
import { readConfig } from "./config.ts";
import type { RunOptions } from "./options.ts";
import { Models } from "./run-models.ts";

/** Judges for work outside a run. They share the budget. Throws an `InputError` if one cannot be asked. */
export async function openJudges(
  names: string[],
  { config, budget }: Pick<RunOptions, "config" | "budget">,
  log: Logger,
): Promise<Judge[]> {
  if (names.length === 0) return [];
  const models = new Models(readConfig(config, log), log);
  const judges = await models.parse(names, "--judge");
  const missingKeys = models.missingKeys(judges, "--judge");
  if (missingKeys.length > 0) throw new InputError(missingKeys);
  if (budget !== undefined) await models.assertPriced(judges, "--budget");
  return models.judges(judges, models.gateway(budget));
}
