/** These count against the agent. */
export const FAILURE_TAGS = [
  "TESTS_FAILED",
  "WRONG_ANSWER",
  "NO_ANSWER",
  "NO_DELIVERY",
  "GATE_FAILED",
  "BELOW_FULL_MARKS",
  "TIMEOUT",
  "BUDGET_EXCEEDED",
  "TAMPERED",
  "BROKE_VERIFIER",
  "BROKE_ENVIRONMENT",
] as const;

/** These are left out of the score, and shown beside it. A `BROKEN_TASK` may keep its partial credit in `mean_score`. */
export const ERROR_TAGS = [
  "ADAPTER_ERROR",
  "HARNESS_ERROR",
  "VERIFIER_ERROR",
  "JUDGE_ERROR",
  "BROKEN_TASK",
  "SERVICE_LOST",
] as const;

export type FailureTag = (typeof FAILURE_TAGS)[number];
export type ErrorTag = (typeof ERROR_TAGS)[number];
export type Tag = FailureTag | ErrorTag;

/** JSON values that explain an outcome, such as a verifier's extra reward keys. */
export type Detail = Record<string, unknown>;

/** An error is ours, not the agent's: metrics leave it out and count it. */
export type Outcome =
  | { status: "passed"; score: number; detail: Detail }
  | { status: "failed"; score: number; tag: FailureTag; detail: Detail }
  | { status: "error"; tag: ErrorTag; message: string };

/** A step behind a missed gate, or a failure that broke the environment, counts as not passed. One behind an error is unscored. */
export type StepOutcome = Outcome | { status: "skipped"; after: SkipCause };

export type SkipCause = "gate" | "failure" | "error";

/** What the reference solution showed at a step. It `failed` only if it did its work and still did not pass. */
export type ReferenceFinding = { status: "passed" | "inconclusive" } | { status: "failed"; score: number };

/**
 * The outcome that decides a trial, among its steps' outcomes: the first failure, or else the first error, or else a
 * pass.
 */
export function decidingOutcome<Result extends { status: string }>(steps: Result[]): Result {
  const first = (status: string): Result[] => steps.filter((step) => step.status === status).slice(0, 1);
  return ["failed", "error", "unfinished", "passed"].flatMap(first)[0] as Result;
}

/** A trial's score from those of its graded steps: their mean, or the last one. */
export function trialScore(scores: number[], scoring?: "mean" | "final"): number {
  const counted = scoring === "final" ? scores.slice(-1) : scores;
  return counted.reduce((sum, score) => sum + score, 0) / counted.length;
}
