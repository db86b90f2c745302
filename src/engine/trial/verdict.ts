import type { Outcome, SkipCause, StepOutcome } from "../../core/outcome.ts";
import { trialScore } from "../../core/outcome.ts";
import type { StepRecord, TrialRecord, Verdict } from "../../core/records.ts";
import { wasDisturbed } from "../../core/reducer.ts";
import type { Step, Task } from "../../core/task.ts";

/** Why the steps after this one are skipped, if they are. A verifier's error is no reason. */
export function skipCauseAfter(step: Step, record: StepRecord | undefined): SkipCause | undefined {
  const { delivered, outcome } = record ?? {};
  if (outcome?.status === "failed" && outcome.tag === "BROKE_ENVIRONMENT") return "failure";
  if (!delivered || (wasDisturbed(delivered.turn) && outcome?.status === "error")) return "error";
  return missesGate(step, outcome) ? "gate" : undefined;
}

/** Whether a step scored below its `min_reward`. A missing key counts as below, and an error does not. */
function missesGate({ gate }: Step, outcome: Outcome | undefined): boolean {
  if (!gate || !outcome || outcome.status === "error") return false;
  const rewards: Record<string, unknown> = { reward: outcome.score, ...outcome.detail };
  return Object.entries(gate).some(
    ([key, least]) => !["number", "boolean"].includes(typeof rewards[key]) || Number(rewards[key]) < least,
  );
}

/** A failure outweighs an error, since no retry could make the whole pass. The score is the mean of those given. */
export function combineOutcomes(outcomes: Outcome[]): Outcome {
  const graded = outcomes.filter((outcome) => outcome.status !== "error");
  const score = graded.reduce((sum, outcome) => sum + outcome.score, 0) / graded.length;
  const detail = Object.assign({}, ...graded.map((outcome) => outcome.detail));
  const failure = graded.find((outcome) => outcome.status === "failed");
  if (failure) return { status: "failed", score, tag: failure.tag, detail };
  const error = outcomes.find((outcome) => outcome.status === "error");
  if (error) return error;
  return graded.length > 0
    ? { status: "passed", score, detail }
    : { status: "error", tag: "HARNESS_ERROR", message: "There is no held-out check." };
}

/**
 * Informational checks add their detail and no score. If one has an error, that replaces a pass, so that `resume`
 * tries it again.
 */
export function withInformationalChecks(outcome: Outcome, informational: Outcome[]): Outcome {
  if (outcome.status === "error") return outcome;
  const error = informational.find(({ status }) => status === "error");
  if (error && outcome.status === "passed") return error;
  const details = informational.map((aside) => (aside.status === "error" ? {} : aside.detail));
  return { ...outcome, detail: Object.assign({}, outcome.detail, ...details) };
}

/** `null` while a step that is due has no outcome. */
export function verdictOf(task: Task, record: TrialRecord): Verdict | null {
  const steps: Verdict["steps"] = [];
  let blocked: SkipCause | undefined;
  for (const step of task.steps) {
    const outcome: StepOutcome | undefined = blocked
      ? { status: "skipped", after: blocked }
      : record.steps.get(step.id)?.outcome;
    if (!outcome) return null;
    steps.push({ id: step.id, outcome });
    blocked ??= skipCauseAfter(step, record.steps.get(step.id));
  }

  const outcomes = steps.flatMap(({ outcome }) => (outcome.status === "skipped" ? [] : [outcome]));
  const graded = outcomes.filter((outcome) => outcome.status !== "error");
  const wasCutOff = steps.some(({ outcome }) => outcome.status === "skipped" && outcome.after === "gate");
  const whole = combineOutcomes(outcomes);
  if (whole.status === "error" && !wasCutOff) return { outcome: whole, steps };

  const score = trialScore(
    graded.map(({ score }) => score),
    task.scoring,
  );
  if (whole.status === "passed" && !wasCutOff)
    return { outcome: { status: "passed", score, detail: {} }, steps };
  return {
    outcome: {
      status: "failed",
      score,
      tag: whole.status === "failed" ? whole.tag : "TESTS_FAILED",
      detail: {},
    },
    steps,
  };
}
