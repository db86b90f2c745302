import { gatherProblems, InputError } from "../../core/errors.ts";
import { modelLabel } from "../../core/model.ts";
import type { Task } from "../../core/task.ts";
import type { Settings } from "../config/settings.ts";
import type { Context } from "../context.ts";
import { applyRunOptions, isCommissioned } from "./options.ts";

/** Puts the run's options into its commissions. Any other task is left as it is. */
export async function readyCommissions(
  { tasks, options, models, judges }: Settings,
  { log, onMissing }: Context,
): Promise<Task[]> {
  const { runtimeModel, budget } = options;
  if (!tasks.some(isCommissioned)) return tasks;

  const runtime = await models.parse(runtimeModel === undefined ? [] : [runtimeModel], "--runtime-model");
  const missingKeys = models.missingKeys(runtime, "--runtime-model");
  if (missingKeys.length > 0 && !onMissing) throw new InputError(missingKeys);
  for (const lack of missingKeys) onMissing?.(lack);
  if (budget !== undefined) await models.assertPriced(runtime, "--budget");
  const config = {
    ...options,
    model: runtime[0] ?? null,
    wires: runtime.flatMap(({ provider }) => models.providers.wiresOf(provider)),
    judges: judges.map(modelLabel),
    agents: (options.agents ?? []).filter((agent) => typeof agent === "string"),
  };
  return gatherProblems(tasks, (task) => applyRunOptions(task, config, log, onMissing));
}
