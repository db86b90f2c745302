/** Counts against the agent. */
export type FailureTag =
  | "TESTS_FAILED"
  | "WRONG_ANSWER"
  | "NO_ANSWER"
  | "NO_DELIVERY"
  | "GATE_FAILED"
  | "BELOW_FULL_MARKS"
  | "TIMEOUT"
  | "BUDGET_EXCEEDED"
  | "TAMPERED"
  | "BROKE_VERIFIER";

/** Left out of the score, and shown beside it. */
export type ErrorTag = "ADAPTER_ERROR" | "HARNESS_ERROR" | "VERIFIER_ERROR" | "JUDGE_ERROR";

export type Tag = FailureTag | ErrorTag;

/** JSON values that explain an outcome, such as a verifier's extra reward keys. */
export type Detail = Record<string, unknown>;

/** An error is ours, not the agent's: metrics leave it out and count it. */
export type Outcome =
  | { status: "passed"; score: number; detail: Detail }
  | { status: "failed"; score: number; tag: FailureTag; detail: Detail }
  | { status: "error"; tag: ErrorTag; message: string };

/** A step behind a missed gate counts as not passed; one behind an error is unscored. */
export type StepOutcome = Outcome | { status: "skipped"; after: "gate" | "error" };
