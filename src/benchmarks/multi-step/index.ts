import type { Benchmark } from "../../core/benchmark.ts";
import { describeMetrics, HIGHER_SHARE } from "../../core/metric-info.ts";
import { passValue, stepValue, type TrialResult } from "../../core/result.ts";
import { share } from "../../lib/stats/estimates.ts";
import { plainBootstrap } from "../../lib/stats/intervals.ts";
import { scoreReward } from "../shared/harbor/score.ts";
import { hasSteps, readHarborTask } from "../shared/harbor/task.ts";
import { inferLabels } from "./labels.ts";

export const multiStep: Benchmark = {
  name: "multi-step",
  summary: "Multi-step SWE, and any Harbor task with [[steps]]",
  columns: ["solve_rate", "steps_passed"],
  fromScores: ["steps_passed"],
  datasets: [
    {
      name: "multi-step",
      summary: "Multi-step SWE: 69 tasks of 5 to 15 dependent steps",
      host: "github",
      repository: "Klavis-AI/Multi-step-SWE",
      revision: "26ef5b6416b7baa0ff272c86e8799d74f28ca71d",
      path: "tasks",
      fetches: "repository",
    },
  ],
  presets: {
    paper: {
      settings: { attempts: 4, effort: "max" },
      tasks: { "multi-step": 69 },
      agents: ["claude-code", "codex", "mini-swe-agent"],
      differences: [
        "Harbor ran the published trials. Here an agent reaches its model through Holdout's gateway.",
        "The published harnesses' versions are not known.",
        "Speed-ups are measured on this machine, so an optimization step may pass or fail otherwise.",
      ],
    },
  },
  scorers: { reward: scoreReward },
  recognises: async (path) => hasSteps(path),
  async load(path, warn) {
    const task = await readHarborTask(path, "multi-step", warn);
    return [{ ...task, labels: { ...inferLabels(path), ...task.labels } }];
  },
  metricInfo: describeMetrics(HIGHER_SHARE, {
    solve_rate: "The share of trials in which every step passed.",
    steps_passed: "The share of steps that passed.",
  }),
  metrics(trials) {
    const interval = isAsPublished(trials) ? plainBootstrap : undefined;
    const solved = trials.map((trial) => ({ task: trial.task, value: passValue(trial) }));
    const passed = trials.flatMap(({ task, steps }, trial) =>
      steps.map((step) => ({ task, trial, value: stepValue(step) })),
    );
    return { solve_rate: share(solved, interval), steps_passed: share(passed, interval) };
  },
  notes: (trials) =>
    isAsPublished(trials)
      ? [
          "The intervals of solve_rate and steps_passed are the paper's bootstrap over tasks, which is too narrow on few tasks.",
        ]
      : [],
};

function isAsPublished(trials: TrialResult[]): boolean {
  return trials.length > 0 && trials.every(({ preset }) => preset === "paper");
}
