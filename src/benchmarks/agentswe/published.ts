import type { Dataset } from "../../core/dataset.ts";
import type { Preset } from "../../core/preset.ts";
import type { Check, Step } from "../../core/task.ts";
import { differencesOf } from "./differences.ts";

const REPOSITORY = {
  host: "github",
  repository: "VectorSpaceLab/AgentSWE",
  revision: "ce962298b9f05a7821993a243917ace0cda186c8",
  path: "tasks",
  fetches: "repository",
} as const;

const LITE = [
  "database-analytics",
  "repository-bug-repair",
  "scientific-pdf-translation",
  "aider-worktree-transaction",
  "deeptutor-adaptive-remediation",
  "openwiki-change-impact",
  "pinchbench-openclaw",
  "tau3-retail",
];

export const DATASETS: Dataset[] = [
  { ...REPOSITORY, name: "agentswe", summary: "25 commissions: 10 to create, 10 to edit, 5 to optimize" },
  { ...REPOSITORY, name: "agentswe-lite", summary: "8 of those, with no need of search", include: LITE },
];

/** The efforts in `profiles/paper.env` and `profiles/lite-v1.1.env`. Another model keeps its default. */
const RUNTIME_EFFORTS = { "openai:gpt-5.6-sol": "medium", "deepseek:deepseek-flash": "high" };
const JUDGE_EFFORTS = { "openai:gpt-5.6-sol": "xhigh", "deepseek:deepseek-flash": "max" };

/** With no profile, the published harness runs cheap models whose scores are not comparable. Lite names its own. */
function asPublished(step: Step): Step {
  const { handover, marking, agent } = step;
  if (handover) return { ...step, agent: { ...agent, env: { ...agent.env, AGENTSWE_PROFILE: "paper" } } };
  if (!marking) return step;
  const checks = marking.wants.model ? step.checks.map(atPublishedEffort) : step.checks;
  return { ...step, checks, marking: { ...marking, judgeEfforts: JUDGE_EFFORTS } };
}

function atPublishedEffort(check: Check): Check {
  const { probe } = check;
  if (!probe?.first) return check;
  return { ...check, probe: { ...probe, first: { ...probe.first, efforts: RUNTIME_EFFORTS } } };
}

export const PAPER: Preset = {
  settings: { attempts: 1, runtimeModel: "openai:gpt-5.6-sol", judges: ["openai:gpt-5.6-sol"] },
  edit: (task) => ({ ...task, steps: task.steps.map(asPublished) }),
  settingsFor: {
    "agentswe-lite": {
      attempts: 3,
      runtimeModel: "deepseek:deepseek-flash",
      judges: ["deepseek:deepseek-flash"],
    },
  },
  tasks: { agentswe: 25, "agentswe-lite": LITE.length },
  agents: ["codex"],
  differencesOf,
  differences: ["The builder's effort is left to --effort. Lite's reference builder ran at max."],
};
