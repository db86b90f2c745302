import type { Detail, SkipCause } from "./outcome.ts";

/** What the engine itself knows of a step. No verifier can write here. */
export interface StepFacts {
  /** Why the step is unscored. */
  error?: string;
  /** Why it was skipped. */
  after?: SkipCause;
  agent_timed_out?: boolean;
  /** Absent if it was 0. */
  agent_exit_code?: number;
  /** It did not pass on the restored delivery, where the agent's processes were gone. */
  graded_without_services?: boolean;
  /** The files that were too large to store. */
  files_left_out?: string[];
  /** The tools that the agent changed, and that were put back for the verifier. */
  restored_tools?: string[];
  blocked_hosts?: string[];
  /** The provider's own tools, and the addresses to fetch, that the gateway kept from the agent. */
  blocked_tools?: string[];
}

export interface TokenCounts {
  input_tokens: number | null;
  cached_tokens: number | null;
  output_tokens: number | null;
}

/** What a caller other than the agent spent on a model. */
export interface CallerUsage extends TokenCounts {
  cost_usd: number | null;
}

/** The facts of the step that decided a trial, and those of the trial as a whole. */
export interface TrialFacts extends StepFacts {
  /** What its sandbox did not enforce. */
  warnings?: string[];
  /** The number of model answers that broke off. */
  cut_calls?: number;
  /** The agent's calls to each model, if any went to another than the trial's. */
  calls_by_model?: Record<string, number>;
  /** Where `cost_usd` is `null`: what the parts with a known price cost, and those with none. */
  cost_at_least_usd?: number;
  unpriced?: string[];
  verifier_usage?: CallerUsage;
  judge_usage?: CallerUsage;
  runtime_usage?: CallerUsage;
}

/** Adds facts to a step or a trial. The JSON report documents them under `detail`, so that gets a copy. */
export function withFacts<Part extends { facts: TrialFacts; detail: Detail }>(
  part: Part,
  facts: Part["facts"],
): Part {
  return { ...part, facts: { ...part.facts, ...facts }, detail: { ...part.detail, ...facts } };
}
