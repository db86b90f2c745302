import { resolve } from "node:path";
import { nop } from "../agents/nop.ts";
import type { TrialPlan, TrialRecord } from "../core/records.ts";
import type { Task } from "../core/task.ts";
import { probesOf } from "../core/task.ts";
import { withVariants } from "../core/variant.ts";
import { digestOf } from "../lib/digest.ts";
import { quietly } from "../lib/quietly.ts";
import type { Secret } from "../lib/secrets/rules.ts";
import { checkOptions, engineFor, type RunOptions } from "./config/options.ts";
import { resolveSettings } from "./config/settings.ts";
import { assertOnlySecrets, fillWithheld, secretsTypedIn, type TypedOptions } from "./config/withheld.ts";
import type { Context } from "./context.ts";
import { execute } from "./execute.ts";
import type { ExecutionOptions, RunResult } from "./execution.ts";
import { ID_RULES } from "./plan/id-rule.ts";
import { OriginalBases } from "./plan/original-bases.ts";
import { withoutModel } from "./plan/pairings.ts";
import type { PlannedTrial } from "./plan/plan.ts";
import { withoutProbes } from "./plan/predictions.ts";
import type { ReadyTask } from "./plan/ready-task.ts";
import type { ReadyTasks } from "./plan/ready-tasks.ts";
import { readyTasks } from "./plan/ready-tasks.ts";
import { loadTasks, pinSources } from "./plan/tasks.ts";
import type { StoredCommand } from "./resume.ts";
import { commandsOf } from "./resume.ts";
import { readIdRule } from "./store/manifest.ts";
import { readRun } from "./store/run-folder.ts";
import { variantsIn } from "./variants/registry.ts";

export interface RegradeOptions
  extends ExecutionOptions,
    TypedOptions,
    Partial<
      Pick<
        RunOptions,
        "sources" | "sandbox" | "config" | "judges" | "runtimeModel" | "starterRepeats" | "allowHostCommands"
      >
    > {
  /** Also grades the steps whose tests have not changed. */
  all?: boolean;
}

/** Grades stored deliveries with the tasks' tests as they are now. It needs no agent and no agent's key. */
export async function regrade(
  out: string,
  { all, agents, agentEnv, verifierEnv, ...options }: RegradeOptions,
  context: Context,
): Promise<RunResult> {
  const { log } = context;
  const commands = commandsOf(out);
  const again = { agents, agentEnv, verifierEnv };
  assertOnlySecrets(again, commands, out);
  const engine = engineFor({ ...commands[0], parallel: undefined }, options);
  const waiting = new Set(readRun(out));
  const prepared: ReadyTasks[] = [];
  const trials: PlannedTrial[] = [];
  const kept = new Map<string, string>();

  for (const command of commands) {
    if (waiting.size === 0) break;
    const runtimeModel = command.regradeRuntimeModel ?? command.runtimeModel;
    const typed = fillWithheld({ verifierEnv: command.verifierEnv }, again, ID_RULES[readIdRule(out)], out);
    const given = { ...command, ...NO_AGENT, ...typed, runtimeModel, ...options, ...engine, out };
    const grading = await planRegrade(given, [...waiting], context);
    prepared.push(grading);
    const byName = new Map(grading.tasks.map((ready) => [ready.task.name, ready]));
    const bases = new OriginalBases(out, { isLocal: engine.engine === "local" });
    for (const record of waiting) {
      const ready = byName.get(record.plan.task);
      if (ready?.task.steps.map(({ id }) => id).join("/") !== record.plan.steps.join("/")) continue;
      waiting.delete(record);
      const task = await bases.taskFor(record, ready);
      if (task) trials.push(regradeOf(record.plan, { ...ready, task }));
      else
        kept.set(
          record.plan.task,
          "has another environment now, and the one that the agent had is no longer cached",
        );
    }
  }
  for (const { plan } of waiting) kept.set(plan.task, "is gone, or has other steps now");
  for (const [task, cause] of kept) log.warn(`${task} ${cause}. Its verdicts stay as they were.`);
  const execution = {
    out,
    prepared,
    trials,
    secrets: agentSecrets(commands, again, out),
    amendments: amendmentsOf(options, context),
    regrades: all ? "all" : "changed",
  } as const;
  return execute(execution, { ...options, ...engine }, context);
}

/** Options that affect only the agent play no part in grading, and their files may be gone. */
const NO_AGENT = { prompt: undefined, agents: undefined, agentEnv: undefined, budget: undefined };

/** Those of the agents' secrets that can be had. One is needed only if a delivery holds it. */
function agentSecrets(commands: TypedOptions[], again: TypedOptions, out: string): Secret[] {
  return commands.flatMap(({ agents, agentEnv }) => {
    const filled = quietly(() => fillWithheld({ agents, agentEnv }, again, ID_RULES[readIdRule(out)], out));
    return secretsTypedIn(filled ?? again);
  });
}

async function planRegrade(
  given: RunOptions & { out: string },
  records: TrialRecord[],
  context: Context,
): Promise<ReadyTasks> {
  checkOptions(given);
  const only = new Set(records.map(({ plan }) => plan.task));
  const loaded = await loadTasks(given.sources, { ...given, only, limit: undefined }, context);
  const tasks = given.logs === undefined ? loaded : loaded.map(withoutProbes);
  const inSandbox = new Set(records.flatMap(({ plan }) => (plan.sandbox === "none" ? [] : plan.task)));
  const needsSandbox = (task: Task): boolean => inSandbox.has(task.name) || probesOf(task).length > 0;
  return readyTasks(await resolveSettings(given, tasks, context), { needsSandbox }, context);
}

/** The stored trial with its new grading. Its turns are done, so it has an agent that is never called. */
function regradeOf(plan: TrialPlan, { task, sandboxes, grading, terms, met }: ReadyTask): PlannedTrial {
  // If the agent saw another version of the task, the trial gets terms of its own, so that it is not compared with
  // trials of this version.
  const content =
    (plan.met ?? met) === met ? terms.content : digestOf([plan.met, terms.content]).slice(0, 16);
  return {
    ...withoutModel(nop),
    sandboxes,
    task: withVariants(task, variantsIn(plan.variant)),
    plan: { ...plan, grading, terms: { ...terms, content, limits: plan.terms?.limits ?? terms.limits } },
  };
}

/** The options that a later `resume` or `regrade` must keep, or it would undo this regrade. */
function amendmentsOf(options: RegradeOptions, context: Context): Partial<StoredCommand> {
  const { sources, config, judges, runtimeModel, starterRepeats, allowHostCommands } = options;
  const amendments = {
    sources: sources && pinSources(sources, context),
    config: config && resolve(config),
    judges,
    regradeRuntimeModel: runtimeModel,
    starterRepeats,
    allowHostCommands,
  };
  return Object.fromEntries(Object.entries(amendments).filter(([, value]) => value !== undefined));
}
