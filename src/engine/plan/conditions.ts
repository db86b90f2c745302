import type { TrialTerms } from "../../core/records.ts";
import type { Task } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import type { Overrides } from "./overrides.ts";

export interface RunLimits {
  /** Whether each step continues the conversation of the step before. */
  resumeTrajectory?: boolean;
  /** The most model calls in a step. */
  maxTurns?: number;
  /** The most dollars that a trial's agent may spend. */
  trialBudget?: number;
}

/** Variables are left out, since they may be secret and most belong to one agent. */
export function comparisonTerms(task: Task, flags: Overrides & RunLimits, judges: string[]): TrialTerms {
  const { environment, textOnly, mcpServers, skillsDir, scoring } = task;
  const steps = task.steps.map(
    ({ solution: _solution, gold: _gold, marking: _marking, patch: _patch, ...step }) => step,
  );
  const limits = {
    "timeout-multiplier": flags.timeoutMultiplier !== 1 && flags.timeoutMultiplier,
    "override-cpus": flags.overrideCpus,
    "override-memory-mb": flags.overrideMemoryMb,
    "max-turns": flags.maxTurns,
    "trial-budget": flags.trialBudget,
    "allow-agent-host": flags.allowAgentHosts?.toSorted().join(" "),
    "resume-trajectory": flags.resumeTrajectory,
    prompt: flags.addition && digestOf(flags.addition.trim()).slice(0, 8),
  };
  return {
    content: digestOf([environment, textOnly, mcpServers, skillsDir, scoring, steps]).slice(0, 16),
    limits: Object.fromEntries(
      Object.entries(limits).flatMap(([flag, value]) => (value ? [[flag, value]] : [])),
    ),
    judges: [
      ...new Set([
        ...judges,
        ...task.steps.flatMap(({ marking }) => (marking?.wants.judge ? marking.judges : [])),
      ]),
    ].sort(),
  };
}
