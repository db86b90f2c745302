import type { SmokeScope } from "../../core/records.ts";
import type { TrialResult } from "../../core/result.ts";

/** The sum that an estimate speaks of, where the run has no budget. */
const SAMPLE_BUDGET_USD = 100;

/** What one step suggests of the whole run. What is unknown is `null`. */
export interface SmokeEstimate {
  /** With all of a task's steps and attempts. */
  cost_per_task_usd: number | null;
  tasks: number;
  budget_usd: number;
  /** Of the run's tasks, if this pairing had the budget to itself. */
  tasks_in_budget: number | null;
  /** The step ran into a limit, so a whole one costs more. */
  was_cut_short: boolean;
}

export function smokeEstimate(scope: SmokeScope, { cost_usd, status, tag }: TrialResult): SmokeEstimate {
  const { tasks, stepsPerTask, budgetUsd = SAMPLE_BUDGET_USD } = scope;
  const isScored = status === "passed" || status === "failed";
  const perTask = isScored && cost_usd !== null ? cost_usd * stepsPerTask : null;
  return {
    cost_per_task_usd: perTask,
    tasks,
    budget_usd: budgetUsd,
    tasks_in_budget: perTask === null ? null : Math.min(tasks, Math.floor(budgetUsd / perTask)),
    was_cut_short: tag === "BUDGET_EXCEEDED" || tag === "TIMEOUT",
  };
}
