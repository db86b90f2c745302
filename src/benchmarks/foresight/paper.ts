import type { Preset, PublishedEntry } from "../../core/preset.ts";
import type { Task } from "../../core/task.ts";
import { hasHelpers } from "./helpers.ts";
import { withAgentVenv } from "./image.ts";

// From the configurations in the authors' repository, at the commit of its helpers.

/** Its configuration also names $5, which the authors' harness records and does not enforce. */
const CLAUDE_CODE = { agent: "claude-code", settings: { effort: "high", maxTurns: 250 } };
const CODEX = { agent: "codex", settings: { effort: "high" } };

function inMini(model: RegExp, effort: string, maxTurns: number, trialBudget: number): PublishedEntry {
  return { model, agent: "mini-swe-agent", settings: { effort, maxTurns, trialBudget } };
}

export const PAPER: Preset = {
  settings: { attempts: 1 },
  entries: [
    { model: /claude-(opus|sonnet)-5(?![-.]\d{1,2}\b)/, ...CLAUDE_CODE },
    { model: /gpt-5\.6-(sol|terra|luna)/, ...CODEX },
    inMini(/qwen-?3\.?8-flash-next/i, "xhigh", 250, 3),
    inMini(/glm-?5\.3-flash/i, "high", 250, 3),
    inMini(/deepseek-v4-flash/i, "high", 350, 7.2),
    inMini(/qwen-?3\.5-397b/i, "high", 250, 15),
    CLAUDE_CODE,
    CODEX,
    { agent: "mini-swe-agent", settings: { maxTurns: 250, trialBudget: 3 } },
    { settings: { maxTurns: 250 } },
  ],
  tasks: { foresight: 212 },
  agents: ["claude-code", "codex", "mini-swe-agent"],
  edit: withVenv,
  differencesOf: (task) =>
    hasHelpers(task)
      ? []
      : [
          "The tests run with the image's own helpers, where the published runs used the repository's. \"holdout download foresight\" fetches those.",
        ],
  differences: [
    "The prompt makes the published base prompt's demands in Holdout's words.",
    "The agent has no network, where the published ones had.",
    "Every agent has the 90 minutes of Claude Code and Codex. The published mini-swe-agent had 300 s for each command instead.",
    "An empty patch is tested for anticipation, and one that does not apply scores 0. The published harness reports neither.",
  ],
};

function withVenv(task: Task): Task {
  const { system } = task.environment;
  if (system.kind !== "image" || !system.preparation) return task;
  const preparation = withAgentVenv(system.preparation);
  return { ...task, environment: { ...task.environment, system: { ...system, preparation } } };
}
