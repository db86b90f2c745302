import type { Agent } from "../core/agent.ts";
import { InputError } from "../core/errors.ts";
import { isHostRule } from "../core/hosts.ts";
import type { Overrides } from "../run/overrides.ts";
import type { SandboxChoice } from "../sandboxes/choose.ts";
import type { LoadOptions } from "./tasks.ts";

/** The flags of `holdout run`, by their long names. */
export interface RunOptions extends LoadOptions, Overrides {
  sources: string[];
  agents: (string | Agent)[];
  models?: string[];
  effort?: string;
  attempts?: number;
  parallel?: number;
  /** The run folder. A new one below `runs/` when absent. */
  out?: string;
  sandbox?: SandboxChoice;
  resumeTrajectory?: boolean;
  /** A folder that `cmd:` agents find, read-only and on their PATH, at /holdout-agent. */
  agentFiles?: string;
  /** The settings file. `holdout.toml` in the current folder when absent. */
  config?: string;
  /** Stops the run. It still resolves, with the rest of its trials unfinished. */
  signal?: AbortSignal;
}

export const MOST_TRIALS = 200_000;

export function checkOptions(options: RunOptions): void {
  const {
    sources,
    agents,
    models = [],
    attempts,
    parallel,
    limit,
    overrideMemoryMb,
    overrideCpus,
    timeoutMultiplier,
  } = options;
  const wholeNumbers = { attempts, parallel, limit, "override-memory-mb": overrideMemoryMb };
  const numbers = { "override-cpus": overrideCpus, "timeout-multiplier": timeoutMultiplier };
  const given = (values: Record<string, number | undefined>): [string, number][] =>
    Object.entries(values).flatMap(([flag, value]) => (value === undefined ? [] : [[flag, value]]));
  const problems = [
    ...(sources.length === 0 ? ["No tasks are named. Give a task's folder, or a folder of tasks."] : []),
    ...(agents.length === 0
      ? [
          `No agent is named${models.length > 0 ? " for --model" : ""}. Add -a claude-code, -a codex, -a oracle or -a 'cmd:COMMAND'.`,
        ]
      : []),
    ...given(wholeNumbers).flatMap(([flag, value]) =>
      Number.isInteger(value) && value > 0
        ? []
        : [`--${flag} must be a whole number of 1 or more, but is ${value}.`],
    ),
    ...given(numbers).flatMap(([flag, value]) =>
      Number.isFinite(value) && value > 0 ? [] : [`--${flag} must be a number above 0, but is ${value}.`],
    ),
    ...(options.allowAgentHosts ?? [])
      .filter((host) => !isHostRule(host))
      .map(
        (host) =>
          `--allow-agent-host ${host}: write a host, *.host, IP address or CIDR range, with no port or scheme.`,
      ),
  ];
  if (problems.length > 0) throw new InputError(problems);
}
