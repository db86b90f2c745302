import { join, resolve } from "node:path";
import { allBenchmarks } from "../../benchmarks/extensions.ts";
import { gatherProblems, InputError } from "../../core/errors.ts";
import type { ModelChoice } from "../../core/model.ts";
import { modelLabel } from "../../core/model.ts";
import type { SandboxProvider } from "../../core/sandbox.ts";
import type { Task } from "../../core/task.ts";
import { isFile, readText } from "../../lib/parse/text-file.ts";
import { type Secret, secretsIn } from "../../lib/secrets/rules.ts";
import { Providers } from "../../models/providers.ts";
import { onWorkers, Sandboxes } from "../../sandboxes/choose.ts";
import { readyCommissions } from "../commission/plan.ts";
import type { RunHooks } from "../hooks.ts";
import { ID_RULES, type IdRule } from "../plan/id-rule.ts";
import { NO_SANDBOX } from "../plan/plan.ts";
import type { ReadyTask, TaskRequest } from "../plan/ready-task.ts";
import { readyTask, warningsOf } from "../plan/ready-task.ts";
import { readIdRule } from "../store/manifest.ts";
import type { Config } from "./config.ts";
import { readConfig } from "./config.ts";
import type { RunOptions } from "./options.ts";
import type { WithPreset } from "./preset.ts";
import { withPreset } from "./preset.ts";
import { Models } from "./run-models.ts";
import { secretsTypedIn } from "./withheld.ts";

/** A command's options once presets and the settings file have been applied. They name no agent's trials yet. */
export interface Settings {
  options: RunOptions & { out: string };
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

/** Tasks that are ready to be graded, with all that grading them takes. */
export interface Grading extends Omit<Settings, "tasks"> {
  tasks: ReadyTask[];
  /** The user's values that nothing may store. */
  secrets: Secret[];
}

export async function resolveSettings(
  given: RunOptions & { out: string },
  loaded: Task[],
  hooks: RunHooks,
): Promise<Settings> {
  const { options, tasks, recordOf } = withPreset(given, loaded);
  const { out, onWarning: warn = () => {} } = options;
  const config = readConfig(options.config, warn);
  const env =
    options.engine === "temporal"
      ? new Providers(process.env, config.providers).withStandInKeys()
      : process.env;
  const models = new Models(config, warn, env);
  hooks.onBenchmarks?.(
    allBenchmarks(options).filter(({ name }) => tasks.some(({ benchmark }) => benchmark === name)),
  );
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

export interface GradingNeeds {
  withSolutions?: boolean;
  needsSandbox?(task: Task): boolean;
  /** Keys that something else lacks, to be named together with the judges'. */
  lacks?: string[];
}

/** Readies the tasks for their sandboxes and verifiers. It needs no agent. */
export async function planGrading(
  settings: Settings,
  needs: GradingNeeds,
  hooks: RunHooks,
): Promise<Grading> {
  const { options, models, judges, hostEnv, hidden, ids } = settings;
  const { sandbox = "auto", resumeTrajectory, maxTurns, trialBudget, onWarning: warn = () => {} } = options;
  const tolerate = (error: unknown): SandboxProvider => {
    if (!hooks.onLack || !(error instanceof InputError)) throw error;
    error.problems.forEach(hooks.onLack);
    return NO_SANDBOX;
  };
  const lacks = [...(needs.lacks ?? []), ...models.lacks(judges, "--judge")];
  if (lacks.length > 0) tolerate(new InputError(lacks));

  const sandboxes = new Sandboxes({ hidden, hostEnv, notify: hooks.onNotice ?? (() => {}) });
  const request: TaskRequest = {
    ...options,
    hostEnv,
    ids,
    limits: { resumeTrajectory, maxTurns, trialBudget },
    withSolutions: needs.withSolutions ?? false,
    addition: readPrompt(options.prompt),
    agentEnv: models.providers.shield(options.agentEnv ?? {}),
    verifierEnv: models.providers.shield(options.verifierEnv ?? {}),
    // The built-in benchmarks say in their tasks whether a judge grades them.
    judgesOf: ({ benchmark }) =>
      options.benchmarks?.some(({ name }) => name === benchmark) ? judges.map(modelLabel) : [],
    async sandboxFor(task) {
      if (needs.needsSandbox?.(task) === false) return NO_SANDBOX;
      if (options.engine === "temporal") return onWorkers(task, sandbox);
      return sandboxes.choose(task, sandbox, hooks.fallbackSandbox).catch(tolerate);
    },
  };
  const tasks = await gatherProblems(await readyCommissions(settings.tasks, options, models), (task) =>
    readyTask(task, request),
  );
  for (const warning of warningsOf(tasks)) warn(warning);
  const secrets = [
    ...secretsTypedIn({ ...request, agents: [...(options.agents ?? []), ...settings.config.agents] }),
    ...tasks.flatMap((ready) => [...ready.secrets, ...composeSecrets(ready.task, hostEnv)]),
  ];
  return { ...settings, tasks, secrets };
}

/** Compose itself fills in the variables that a task's file names. */
function composeSecrets({ environment: { compose } }: Task, hostEnv: NodeJS.ProcessEnv): Secret[] {
  const text = compose ? readText(join(compose.folder.path, compose.file)) : "";
  return [...text.matchAll(/\$\{?(\w+)/g)].flatMap(([, name = ""]) =>
    secretsIn({ [name]: hostEnv[name] ?? "" }),
  );
}

function readPrompt(path: string | undefined): string | undefined {
  if (path === undefined) return undefined;
  if (!isFile(path))
    throw new InputError(`--prompt ${path}: there is no such file. Put the text in one, and name that.`);
  const text = readText(path);
  if (text.trim()) return text;
  throw new InputError(`--prompt ${path}: this file is empty. Write the text in it, or drop the flag.`);
}
