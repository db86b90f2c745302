import { join } from "node:path";
import { BENCHMARKS } from "../../benchmarks/registry.ts";
import { gatherProblems, InputError } from "../../core/errors.ts";
import { modelLabel } from "../../core/model.ts";
import { NO_SANDBOX, type SandboxProvider } from "../../core/sandbox.ts";
import type { Task } from "../../core/task.ts";
import { isFile, readText } from "../../lib/parse/text-file.ts";
import { type Secret, secretsIn } from "../../lib/secrets/rules.ts";
import { onWorkers, Sandboxes } from "../../sandboxes/choose.ts";
import { readyCommissions } from "../commission/plan.ts";
import type { Settings } from "../config/settings.ts";
import { secretsTypedIn } from "../config/withheld.ts";
import type { Context } from "../context.ts";
import type { ReadyTask, TaskRequest } from "./ready-task.ts";
import { readyTask, warningsOf } from "./ready-task.ts";

/** Tasks that are ready to be graded, with all that grading them takes. */
export interface ReadyTasks extends Omit<Settings, "tasks"> {
  tasks: ReadyTask[];
  /** The user's values that nothing may store. */
  secrets: Secret[];
}

export interface TaskNeeds {
  withSolutions?: boolean;
  needsSandbox?(task: Task): boolean;
  /** Keys that something else lacks, to be named together with the judges'. */
  missingKeys?: string[];
}

/** Readies the tasks for their sandboxes and verifiers. It needs no agent. */
export async function readyTasks(
  settings: Settings,
  needs: TaskNeeds,
  context: Context,
): Promise<ReadyTasks> {
  const { options, models, judges, hostEnv, hidden, ids } = settings;
  const { sandbox, resumeTrajectory, maxTurns, trialBudget } = options;
  const { log } = context;
  const tolerate = (error: unknown): SandboxProvider => {
    if (!context.onMissing || !(error instanceof InputError)) throw error;
    error.problems.forEach(context.onMissing);
    return NO_SANDBOX;
  };
  const missingKeys = [...(needs.missingKeys ?? []), ...models.missingKeys(judges, "--judge")];
  if (missingKeys.length > 0) tolerate(new InputError(missingKeys));

  const sandboxes = new Sandboxes({ hidden, hostEnv, log });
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
      context.benchmarks.some((each) => each.name === benchmark && !BENCHMARKS.includes(each))
        ? judges.map(modelLabel)
        : [],
    async sandboxFor(task) {
      if (needs.needsSandbox?.(task) === false) return NO_SANDBOX;
      if (options.engine === "temporal") return onWorkers(task, sandbox);
      return sandboxes.choose(task, sandbox, context.mayRunUnisolated).catch(tolerate);
    },
  };
  const tasks = await gatherProblems(await readyCommissions(settings, context), (task) =>
    readyTask(task, request),
  );
  for (const warning of warningsOf(tasks)) log.warn(warning);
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
