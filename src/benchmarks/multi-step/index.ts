import type { Benchmark } from "../../core/benchmark.ts";
import { passValue, type StepResult } from "../../core/result.ts";
import { hasSteps, readHarborTask } from "../../formats/harbor/task.ts";
import { scoreReward } from "../../scorers/reward.ts";
import { share } from "../../stats/estimates.ts";

export const multiStep: Benchmark = {
  name: "multi-step",
  summary: "Multi-step SWE, and any Harbor task with [[steps]]",
  columns: ["solve_rate", "steps_passed"],
  scorers: { reward: scoreReward },
  recognises: async (path) => hasSteps(path),
  load: async (path, warn) => [await readHarborTask(path, "multi-step", warn)],
  metrics: (trials) => ({
    solve_rate: share(trials.map((trial) => ({ task: trial.task, value: passValue(trial) }))),
    steps_passed: share(
      trials.flatMap(({ task, steps }) => steps.map((step) => ({ task, value: stepValue(step) }))),
    ),
  }),
};

/** A step that the agent never earned its way to is not passed, or failing early would lift the share. */
function stepValue(step: StepResult): number | null {
  return step.status === "skipped" && step.detail.after === "gate" ? 0 : passValue(step);
}
