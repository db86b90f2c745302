import { resolve } from "node:path";
import { nop } from "../agents/nop.ts";
import type { Agent, AgentRecipe } from "../core/agent.ts";
import { InputError } from "../core/errors.ts";
import type { ModelChoice } from "../core/model.ts";
import type { LeftOut } from "../core/result.ts";
import type { SandboxProvider } from "../core/sandbox.ts";
import type { Task } from "../core/task.ts";
import { type Config, readConfig } from "../formats/config.ts";
import { isFile, readText } from "../formats/text.ts";
import { Providers } from "../models/providers.ts";
import { withoutFlagged } from "../run/flagged.ts";
import type { Pairing } from "../run/pairings.ts";
import { NO_SANDBOX, type Plan, type PlanRequest, planRun } from "../run/plan.ts";
import { SMOKE_TURNS, shuffled, smokeTest } from "../run/sampling.ts";
import { Expander } from "../run/variables.ts";
import { onWorkers, Sandboxes } from "../sandboxes/choose.ts";
import { readyCommissions } from "./commissions.ts";
import { allBenchmarks } from "./extensions.ts";
import type { RunHooks } from "./hooks.ts";
import { findPairings } from "./matrix.ts";
import { Models } from "./models.ts";
import { checkOptions, MOST_TRIALS, type RunOptions } from "./options.ts";
import { withPreset } from "./preset.ts";
import { readSubmissions } from "./submissions.ts";
import { loadTasks } from "./tasks.ts";

export interface Prepared extends Plan {
  config: Config;
  agentFiles?: string;
  /** The user's own agents, of the settings and of the options. */
  recipes: AgentRecipe[];
  /** What no sandbox may see. */
  hidden: string[];
  models: Models;
  judges: ModelChoice[];
  leftOut: LeftOut[];
}

/** Everything that comes before the first write. All bad input is found here. */
export async function prepare(
  given: RunOptions & { out: string; withSolutions?: boolean },
  hooks: RunHooks,
): Promise<Prepared> {
  checkOptions(given);
  const own = given.agents?.find(
    (agent): agent is Agent => typeof agent !== "string" && "work" in agent && agent !== nop,
  );
  if (given.engine === "temporal" && (own || given.benchmarks?.length))
    throw new InputError(
      `${(own ?? given.benchmarks?.[0])?.name} is defined by code, which cannot travel to a worker. Use the local engine${own ? ", or make it a command" : ""}.`,
    );
  const submitted = await readSubmissions(given);
  const { options, tasks, recordOf } = withPreset(
    { ...given, agents: submitted?.agents ?? given.agents },
    submitted?.tasks ?? (await fairTasks(given)),
  );
  const { sandbox = "auto", out, onWarning: warn = () => {} } = options;
  const notify = hooks.onNotice ?? (() => {});
  const config = readConfig(options.config, warn);
  const isLocal = options.engine !== "temporal";
  const env = isLocal ? process.env : new Providers(process.env, config.providers).withStandInKeys();
  const models = new Models(config, warn, env);
  const { providers } = models;
  const hostEnv = providers.shield(env);

  hooks.onBenchmarks?.(
    allBenchmarks(options).filter(({ name }) => tasks.some(({ benchmark }) => benchmark === name)),
  );
  const variables = new Expander(hostEnv);
  const agentSources = {
    recipes: config.agents,
    configPath: config.path,
    agentFiles: options.agentFiles,
    variables,
    notify,
  };
  const { pairings, leftOut, lacks } = await findPairings(options, agentSources, models);
  const judges = await models.parse(options.judges ?? [], "--judge");
  await checkBudgets(options, pairings, judges, models);
  lacks.push(...models.lacks(judges, "--judge"));
  const tolerate = (error: unknown): SandboxProvider => {
    if (!hooks.onLack || !(error instanceof InputError)) throw error;
    error.problems.forEach(hooks.onLack);
    return NO_SANDBOX;
  };
  if (lacks.length > 0) tolerate(new InputError(lacks));

  const hidden = [out, ...options.sources, ...tasks.map(({ source }) => source)].map((path) => resolve(path));
  const sandboxes = new Sandboxes({ hidden, hostEnv, notify });
  const plan = await planRun({
    ...options,
    ...scopeOf(options, await readyCommissions(tasks, options, models), pairings),
    addition: readPrompt(options.prompt),
    agentEnv: providers.shield(options.agentEnv ?? {}),
    verifierEnv: providers.shield(options.verifierEnv ?? {}),
    ...{ pairings, hostEnv },
    sandboxFor: async (task) =>
      isLocal
        ? sandboxes.choose(task, sandbox, hooks.fallbackSandbox).catch(tolerate)
        : onWorkers(task, sandbox),
  });
  for (const trial of plan.trials) trial.plan.preset = recordOf?.(trial);
  for (const difference of new Set(plan.trials.flatMap((trial) => trial.plan.preset?.differences ?? [])))
    notify(`Unlike the published run: ${difference}`);
  for (const reason of new Set(leftOut.map((each) => each.reason))) warn(`Left out: ${reason}`);
  for (const warning of new Set([
    ...plan.warnings,
    ...pairings.flatMap((each) => spendWarning(each, options)),
  ]))
    warn(warning);
  return {
    ...plan,
    secrets: [...plan.secrets, ...variables.secrets],
    ...{ config, hidden, models, judges, leftOut },
    agentFiles: options.agentFiles,
    recipes: [
      ...(options.agents ?? []).flatMap((agent) =>
        typeof agent === "string" || "work" in agent ? [] : agent,
      ),
      ...config.agents,
    ],
  };
}

/** The limit counts only the tasks that are not left out as unfair. */
async function fairTasks(options: RunOptions): Promise<Task[]> {
  const tasks = await loadTasks(options.sources, { ...options, limit: undefined });
  return withoutFlagged(tasks, options).slice(0, options.limit);
}

/** Which tasks run, in which order, how often and on what terms. */
function scopeOf(
  options: RunOptions,
  tasks: Task[],
  pairings: Pairing[],
): Pick<PlanRequest, "tasks" | "attempts" | "terms"> {
  const { attempts = 1, resumeTrajectory, maxTurns, trialBudget } = options;
  const terms = { resumeTrajectory, maxTurns, trialBudget };
  if (options.smoke) {
    const { tasks: few, smoke } = smokeTest(tasks, attempts);
    return {
      tasks: few,
      attempts: 1,
      terms: { ...terms, smoke: { ...smoke, budgetUsd: options.budget }, maxTurns: maxTurns ?? SMOKE_TURNS },
    };
  }
  const count = tasks.length * pairings.length * attempts;
  if (count > MOST_TRIALS)
    throw new InputError(
      `This asks for ${count} trials, and a run holds ${MOST_TRIALS}. Lower --attempts, or split the tasks.`,
    );
  return { tasks: options.budget === undefined ? tasks : shuffled(tasks), attempts, terms };
}

async function checkBudgets(
  options: RunOptions,
  pairings: Pairing[],
  judges: ModelChoice[],
  models: Models,
): Promise<void> {
  const used = pairings.flatMap(({ model }) => model ?? []);
  if (options.budget !== undefined) await models.assertPriced([...used, ...judges], "--budget");
  if (options.trialBudget !== undefined) await models.assertPriced(used, "--trial-budget");
}

function spendWarning(
  { agent, model, route }: Pairing,
  { budget, trialBudget, maxTurns }: RunOptions,
): string[] {
  if (route.bySubscription)
    return [
      `${agent.name} runs on your subscription. Its cost is shown at list price, and is not what you are billed.`,
    ];
  const isUnseen =
    agent.usesModel === "optional" && !model && (budget ?? trialBudget ?? maxTurns) !== undefined;
  return isUnseen ? [`Without --model, Holdout cannot see or cap what ${agent.name} spends by itself.`] : [];
}

function readPrompt(path: string | undefined): string | undefined {
  if (path === undefined) return undefined;
  if (!isFile(path))
    throw new InputError(`--prompt ${path}: there is no such file. Put the text in one, and name that.`);
  const text = readText(path);
  if (text.trim()) return text;
  throw new InputError(`--prompt ${path}: this file is empty. Write the text in it, or drop the flag.`);
}
