import { gatherProblems, InputError } from "../../core/errors.ts";
import { modelLabel } from "../../core/model.ts";
import type { Task } from "../../core/task.ts";
import type { RunOptions } from "../config/options.ts";
import type { Models } from "../config/run-models.ts";
import { isCommissioned, onTerms } from "./options.ts";

/** Puts the run's options into its commissions. Any other task is left as it is. */
export async function readyCommissions(tasks: Task[], options: RunOptions, models: Models): Promise<Task[]> {
  const { runtimeModel, budget, onWarning: warn = () => {} } = options;
  checkNumbers(options);
  if (!tasks.some(isCommissioned)) return tasks;

  const runtime = await models.parse(runtimeModel === undefined ? [] : [runtimeModel], "--runtime-model");
  const lacks = models.lacks(runtime, "--runtime-model");
  if (lacks.length > 0) throw new InputError(lacks);
  if (budget !== undefined) await models.assertPriced(runtime, "--budget");
  const terms = {
    ...options,
    model: runtime[0] ?? null,
    wires: runtime.flatMap(({ provider }) => models.providers.wiresOf(provider)),
    judges: (await models.parse(options.judges ?? [], "--judge")).map(modelLabel),
    agents: (options.agents ?? []).filter((agent) => typeof agent === "string"),
  };
  return gatherProblems(tasks, (task) => onTerms(task, terms, warn));
}

function checkNumbers({ devCases = 0, starterRepeats = 1, caseTimeMultiplier = 1 }: RunOptions): void {
  const problems = [
    !(Number.isInteger(devCases) && devCases >= 0) &&
      `--dev-cases must be a whole number of 0 or more, but is ${devCases}.`,
    !(Number.isInteger(starterRepeats) && starterRepeats > 0) &&
      `--starter-repeats must be a whole number of 1 or more, but is ${starterRepeats}.`,
    !(Number.isFinite(caseTimeMultiplier) && caseTimeMultiplier > 0) &&
      `--case-time-multiplier must be a number above 0, but is ${caseTimeMultiplier}.`,
  ].filter((problem) => typeof problem === "string");
  if (problems.length > 0) throw new InputError(problems);
}
