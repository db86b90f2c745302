// Decides who is at fault when a step does not pass. It never reads an error's wording. It compares the step with two
// controls, the untouched task and the reference solution, which are tried in the same conditions, at most once a run.

import { withFacts } from "./facts.ts";
import type { FailureTag, Outcome, ReferenceFinding } from "./outcome.ts";
import { trialScore } from "./outcome.ts";
import type { TurnRecord } from "./records.ts";
import type { StepResult, TrialResult } from "./result.ts";

/** What became of the reference solution at one step. */
export interface ReferenceStep {
  wasSetUp: boolean;
  outcome: Outcome | undefined;
  /** Whether it ran to its end and changed something, here and at each earlier step that it did not pass. */
  didItsWork: boolean;
  hadServices: boolean;
  /** The paths that it has changed so far. */
  changed: string[];
  /** The grading tools that changed while the reference's own verifier ran. */
  changedTools: string[];
}

/** The controls of one step. Each is run when it is first asked for. */
export interface Controls {
  /** Whether the untouched task gets past the point at which the delivery was stopped. */
  untouched(): Promise<boolean>;
  reference(): Promise<ReferenceStep | undefined>;
}

/** The verifier gave the delivery no reward. If it gives either control one, the agent is at fault. */
export async function blameMissingReward(reason: string, controls: Controls): Promise<Outcome> {
  if (await controls.untouched())
    return failure("BROKE_VERIFIER", `The verifier works on the untouched task, but here ${reason}`);
  const { outcome } = (await controls.reference()) ?? {};
  // A verifier that rewards only the reference stops at the first test that fails.
  if (outcome && outcome.status !== "error" && !isTagged(outcome, "BROKE_ENVIRONMENT"))
    return failure("TESTS_FAILED", `The verifier gives the reference solution a reward, but here ${reason}`);
  return {
    status: "error",
    tag: "VERIFIER_ERROR",
    message: `The verifier gives no result, here or on the untouched task: ${reason}`,
  };
}

/** A later step could not be set up. If it can after either control, the agent's earlier work is at fault. */
export async function blameFailedSetUp(message: string, controls: Controls): Promise<Outcome> {
  if ((await controls.reference())?.wasSetUp)
    return failure(
      "BROKE_ENVIRONMENT",
      `This step sets up after the reference solution, but not after the agent's work. ${message}`,
    );
  if (await controls.untouched())
    return failure(
      "BROKE_ENVIRONMENT",
      `This step sets up on the untouched task, but not after the agent's work. ${message}`,
    );
  return { status: "error", tag: "HARNESS_ERROR", message };
}

/**
 * The agent broke its own sandbox. That is a failure, since nothing that an agent does may take it out of the score.
 */
export function blameBrokenSandbox(fault: string): Outcome {
  return failure("BROKE_ENVIRONMENT", fault);
}

/** Uses the way that a turn ended to explain a step that did not pass. A pass is never changed. */
export function blameByTurn(
  { modelFault, diskWasFull, capped, exit }: TurnRecord,
  outcome: Outcome,
): Outcome {
  if (outcome.status === "passed") return outcome;
  if (modelFault) return { status: "error", tag: "ADAPTER_ERROR", message: modelFault };
  if (diskWasFull) return { status: "error", tag: "HARNESS_ERROR", message: DISK_WAS_FULL };
  if (outcome.tag !== "TESTS_FAILED" && outcome.tag !== "NO_ANSWER") return outcome;
  if (capped) return { ...outcome, tag: "BUDGET_EXCEEDED", detail: { ...outcome.detail, cause: capped } };
  return exit.kind === "timeout" ? { ...outcome, tag: "TIMEOUT" } : outcome;
}

export const DISK_WAS_FULL = "Something else filled the sandbox's disk meanwhile. Free some space.";

/** The step failed where the agent's services were gone. That counts only if the reference shows that none is needed. */
export async function blameWithoutServices(
  outcome: Outcome,
  controls: Pick<Controls, "reference">,
): Promise<Outcome> {
  if (outcome.status !== "failed" || passesWithoutServices(await controls.reference())) return outcome;
  return {
    status: "error",
    tag: "SERVICE_LOST",
    message:
      "It did not pass, but the services that the agent had started were gone. `resume` has the agent do that work again, unless one of those steps really failed.",
  };
}

export function passesWithoutServices(reference: ReferenceStep | undefined): boolean {
  return reference?.outcome?.status === "passed" && !reference.hadServices;
}

/** A reference that is missing, cannot run or changes nothing is no evidence against its task. */
export function referenceFinding(reference: ReferenceStep | undefined): ReferenceFinding {
  const outcome = reference?.outcome;
  if (outcome?.status === "passed") return { status: "passed" };
  if (!outcome || !reference?.didItsWork) return { status: "inconclusive" };
  if (outcome.status === "failed") return { status: "failed", score: outcome.score };
  return outcome.tag === "VERIFIER_ERROR" ? { status: "failed", score: 0 } : { status: "inconclusive" };
}

/**
 * The rules that take all of a task's trials, in whatever order they ran. A task whose reference solution fails a
 * step that no trial has passed is left out for every agent. A step that one trial has passed has a verifier that
 * works, so another that got no reward there has failed.
 */
export function blameAcrossTrials<Trial extends TrialResult>(trials: Trial[]): Trial[] {
  if (!trials.some(({ steps }) => steps.some(({ reference }) => reference))) return trials;
  const settled = new Map<Trial, Trial>();
  const byTask = new Map<string, Trial[]>();
  for (const trial of trials) {
    const key = JSON.stringify([trial.benchmark, trial.task, trial.terms?.content, trial.terms?.limits]);
    if (!byTask.get(key)?.push(trial)) byTask.set(key, [trial]);
  }
  for (const own of byTask.values()) {
    const steps = own.flatMap((trial) => trial.steps);
    const where = (holds: (step: StepResult) => boolean): Set<string> =>
      new Set(steps.filter(holds).map(({ id }) => id));
    const passed = where(({ status }) => status === "passed");
    // If the reference passes in another run, its failure here was caused by this run's conditions, so a pass
    // elsewhere does not excuse it.
    const passable = where(({ reference }) => reference?.status === "passed");
    const tried = own.find((trial) => trial.steps.some(({ reference }) => reference));
    for (const trial of own.filter(({ status }) => status !== "unfinished" && status !== "passed")) {
      const findings = (trial.steps.some(({ reference }) => reference) ? trial : tried)?.steps ?? [];
      const broken = findings.filter(
        ({ id, reference }) => reference?.status === "failed" && (passable.has(id) || !passed.has(id)),
      );
      settled.set(trial, broken.length > 0 ? leftOut(trial, broken) : withFailures(trial, passed));
    }
  }
  return trials.map((trial) => settled.get(trial) ?? trial);
}

/** A score stays where the reference earned part of the credit, since the verifier then measures something. */
function leftOut<Trial extends TrialResult>(trial: Trial, broken: StepResult[]): Trial {
  const isMeasured = broken.every(({ reference }) => reference?.status === "failed" && reference.score > 0);
  const where = trial.steps.length > 1 ? ` at step ${broken.map(({ id }) => id).join(", ")}` : "";
  const error = `The task's reference solution fails too${where}, and no trial has passed there.`;
  const exclude = <Part extends Trial | StepResult>(part: Part): Part =>
    part.status === "failed"
      ? {
          ...withFacts(part, { error }),
          status: "error",
          tag: "BROKEN_TASK",
          score: isMeasured ? part.score : null,
        }
      : part;
  const steps = trial.steps.map((step) => (broken.some(({ id }) => id === step.id) ? exclude(step) : step));
  return { ...exclude(trial), steps };
}

function withFailures<Trial extends TrialResult>(trial: Trial, passed: Set<string>): Trial {
  const isFailure = ({ id, tag, reference }: StepResult): boolean =>
    tag === "VERIFIER_ERROR" && reference !== null && passed.has(id);
  if (!trial.steps.some(isFailure)) return trial;
  const failed = failure("TESTS_FAILED", "The verifier gave no reward here, and passed another trial.");
  const fail = <Part extends Trial | StepResult>(part: Part): Part => {
    const { error: _fact, ...facts } = part.facts;
    const { error: _copy, ...detail } = part.detail;
    return { ...part, ...failed, facts, detail: { ...detail, ...failed.detail } };
  };
  const steps = trial.steps.map((step) => (isFailure(step) ? fail(step) : step));
  const score = trialScore(
    steps.flatMap(({ score }) => score ?? []),
    trial.scoring,
  );
  return { ...(trial.status === "failed" ? trial : fail(trial)), steps, score };
}

export function failure(tag: FailureTag, cause: string): Outcome & { status: "failed" } {
  return { status: "failed", score: 0, tag, detail: { cause } };
}

function isTagged(outcome: Outcome, tag: FailureTag): boolean {
  return outcome.status === "failed" && outcome.tag === tag;
}
