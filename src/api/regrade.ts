import { nop } from "../agents/nop.ts";
import type { Report } from "../report/report.ts";
import { withoutGates } from "../run/overrides.ts";
import type { PlannedTrial } from "../run/plan.ts";
import { readRun } from "../store/run-folder.ts";
import { execute } from "./execute.ts";
import type { ExecutionOptions } from "./execution.ts";
import type { RunHooks } from "./hooks.ts";
import { engineFor, type RunOptions } from "./options.ts";
import { type Prepared, prepare } from "./prepare.ts";
import { commandsOf } from "./resume.ts";

export interface RegradeOptions
  extends ExecutionOptions,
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
  { all, ...options }: RegradeOptions,
  hooks: RunHooks,
): Promise<Report> {
  const warn = options.onWarning ?? (() => {});
  const waiting = new Set(readRun(out).map(({ plan }) => plan));
  const prepared: Prepared[] = [];
  const trials: PlannedTrial[] = [];
  const commands = commandsOf(out);
  const engine = engineFor({ ...commands[0], parallel: undefined }, options);
  for (const command of commands) {
    if (waiting.size === 0) break;
    const gradingOnly = {
      agents: [nop],
      models: [],
      ...{ variants: [], smoke: false, budget: undefined, trialBudget: undefined, prompt: undefined },
      attempts: 1,
      agentEnv: {},
      agentFiles: undefined,
      limit: undefined,
      predictions: undefined,
    };
    const current = await prepare({ ...command, ...gradingOnly, ...options, ...engine, out }, hooks);
    prepared.push(current);
    const byTask = new Map(current.trials.map((trial) => [trial.plan.task, trial]));
    for (const plan of waiting) {
      const now = byTask.get(plan.task);
      if (now?.plan.steps.join("/") !== plan.steps.join("/")) continue;
      const isUngated = plan.variant?.includes("isolated-steps");
      trials.push({
        ...now,
        task: isUngated ? withoutGates(now.task) : now.task,
        plan: { ...plan, grading: now.plan.grading },
      });
      waiting.delete(plan);
    }
  }
  for (const task of new Set([...waiting].map((plan) => plan.task)))
    warn(`${task} is gone, or has other steps now. Its verdicts stay as they were.`);
  return execute(
    { out, prepared, trials, regrades: all ? "all" : "changed" },
    { ...options, ...engine },
    hooks,
  );
}
