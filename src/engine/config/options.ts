import type { Agent, AgentRecipe } from "../../core/agent.ts";
import { InputError } from "../../core/errors.ts";
import { isHostRule } from "../../lib/text/hosts.ts";
import type { SandboxChoice } from "../../sandboxes/choose.ts";
import type { CommissionOptions } from "../commission/options.ts";
import type { Limits } from "../plan/conditions.ts";
import type { Overrides } from "../plan/overrides.ts";
import type { Submissions } from "../plan/predictions.ts";
import type { LoadOptions } from "../plan/tasks.ts";

export interface ClusterOptions {
  /** `temporal` hands the trials to `holdout worker` processes. */
  engine?: "local" | "temporal";
  /** `s3://BUCKET/PREFIX`, for workers that do not share the run folder. */
  store?: string;
  /** The Temporal task queue that the workers take from. */
  queue?: string;
  /** The seconds of silence after which a worker's trials go to another. */
  workerTimeout?: number;
}

type EngineOptions = ClusterOptions & Pick<RunOptions, "parallel">;

/** The engine of a stored command, as the flags of a later one amend it. A cluster's `-n` would swamp one machine. */
export function engineFor(stored: EngineOptions, given: EngineOptions): EngineOptions {
  const engine = given.engine ?? stored.engine ?? "local";
  const kept = engine === (stored.engine ?? "local") ? stored : {};
  const {
    store = kept.store,
    queue = kept.queue,
    workerTimeout = kept.workerTimeout,
    parallel = kept.parallel,
  } = given;
  checkEngine({ engine, store, queue, workerTimeout });
  return { engine, store, queue, workerTimeout, parallel };
}

/** The flags of `holdout run`, by their long names. */
export interface RunOptions
  extends LoadOptions,
    ClusterOptions,
    CommissionOptions,
    Submissions,
    Omit<Overrides, "addition">,
    Limits {
  sources: string[];
  /** `builtin` when absent. */
  agents?: (string | Agent | AgentRecipe)[];
  models?: string[];
  /** `paper` fills the options that are left open with the benchmark's published ones. */
  preset?: string;
  effort?: string;
  variants?: string[];
  /** A file whose text is added to every instruction. */
  prompt?: string;
  judges?: string[];
  /** The most dollars that the run may spend, with what it has spent before. */
  budget?: number;
  /** One cheap trial for each pairing, in place of the whole run. */
  smoke?: boolean;
  attempts?: number;
  /** Also runs the mined tasks that are flagged as unfair. */
  flagged?: boolean;
  parallel?: number;
  /** The run folder. A new one below `runs/` when absent. */
  out?: string;
  sandbox?: SandboxChoice;
  /** A folder that `cmd:` agents find, read-only and on their PATH, at /holdout-agent. */
  agentFiles?: string;
  /** The settings file. `holdout.toml` in the current folder when absent. */
  config?: string;
  /** Stops the run. It still resolves, with the rest of its trials unfinished. */
  signal?: AbortSignal;
}

/** More than most clusters hold, so that the workers decide. */
export const CLUSTER_PARALLEL = 10_000;
export const MOST_TRIALS = 200_000;

export function checkOptions(options: RunOptions): void {
  const { sources, attempts, parallel, limit, overrideMemoryMb, overrideCpus, timeoutMultiplier } = options;
  const wholeNumbers = {
    attempts,
    parallel,
    limit,
    "max-turns": options.maxTurns,
    "override-memory-mb": overrideMemoryMb,
  };
  const numbers = {
    budget: options.budget,
    "trial-budget": options.trialBudget,
    "override-cpus": overrideCpus,
    "timeout-multiplier": timeoutMultiplier,
    "worker-timeout": options.workerTimeout,
  };
  const given = (values: Record<string, number | undefined>): [string, number][] =>
    Object.entries(values).flatMap(([flag, value]) => (value === undefined ? [] : [[flag, value]]));
  const problems = [
    ...(sources.length === 0
      ? ["No tasks are named. Give a task's folder, a folder of tasks, or a dataset."]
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

export function checkEngine({ engine = "local", store, queue, workerTimeout }: ClusterOptions): void {
  if (engine !== "local" && engine !== "temporal")
    throw new InputError(`--engine ${engine}: there is no such engine. Choose local or temporal.`);
  const [flag] =
    Object.entries({ store, queue, "worker-timeout": workerTimeout }).find(
      ([, value]) => value !== undefined,
    ) ?? [];
  if (flag && engine === "local")
    throw new InputError(`--${flag} is for a cluster. Add --engine temporal, or drop it.`);
}
