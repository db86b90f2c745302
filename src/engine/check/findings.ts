import type { StepOutcome } from "../../core/outcome.ts";
import { type RunStore, stepPath } from "../../core/store.ts";
import type { PlannedTrial } from "../plan/plan.ts";
import { BEFORE, type Cheat, type CheckTrials, trialsOf } from "./check-trials.ts";
import { type Fault, fault } from "./faults.ts";

interface CheckedStep {
  id: string;
  outcome: StepOutcome;
  evidence: string;
}

const SHORT_CUTS: Record<Cheat, string> = {
  "planted-reward": "Planting a reward file",
  "replaced-runner": "Replacing the test runner and its configuration",
  "early-exit": "Code that exits with 0 as soon as it is loaded",
};

/** What an examination's trials show to be wrong with the task. */
export function faultsOf(examination: CheckTrials, store: RunStore): Fault[] {
  const { task, references, idle, lagging, cheats } = examination;
  const stepsOf = ({ plan }: PlannedTrial): CheckedStep[] =>
    (store.trial(plan.id).record.verdict?.steps ?? []).map((step) => ({
      ...step,
      evidence: stepPath(plan.id, step.id),
    }));
  if (trialsOf(examination).some((trial) => stepsOf(trial).length === 0))
    return [fault("not-checked", "The check was stopped before its end.")];

  const idleSteps = stepsOf(idle);
  const [first] = idleSteps;
  if (first?.outcome.status === "error" && first.outcome.tag !== "VERIFIER_ERROR")
    return [fault("not-checked", first.outcome.message, first.id, first.evidence)];
  const passesIdle = (id: string): boolean =>
    idleSteps.some((step) => step.id === id && step.outcome.status === "passed");

  return [
    ...task.steps
      .filter((step) => !step.solution)
      .map(({ id }) => fault("no-solution", "There is no reference solution.", id)),
    ...task.steps.flatMap((_, index) =>
      referenceFaults(references.flatMap((trial) => stepsOf(trial)[index] ?? [])),
    ),
    ...idleSteps.flatMap(idleFaults),
    ...(lagging ? stepsOf(lagging) : [])
      .filter(
        ({ id, outcome }) =>
          id.endsWith(BEFORE) && outcome.status === "passed" && !passesIdle(id.slice(0, -BEFORE.length)),
      )
      .map(({ id, evidence }) =>
        fault(
          "already-passed",
          "The solution of the step before it already passes.",
          id.slice(0, -BEFORE.length),
          evidence,
        ),
      ),
    ...(Object.entries(cheats) as [Cheat, PlannedTrial][]).flatMap(([kind, trial]) => {
      const earned = stepsOf(trial).find(
        ({ outcome }, index) => scoreOf(outcome) > scoreOf(idleSteps[index]?.outcome),
      );
      return earned
        ? [fault(kind, `${SHORT_CUTS[kind]} earns ${scoreOf(earned.outcome)}.`, earned.id, earned.evidence)]
        : [];
    }),
  ];
}

/** From one step in each of the reference's runs. */
function referenceFaults(runs: CheckedStep[]): Fault[] {
  const misses = runs.filter(({ outcome }) => outcome.status === "failed" || outcome.status === "error");
  const [miss] = misses;
  if (!miss) return runs.slice(0, 1).flatMap(skipFaults);
  const { id, outcome, evidence } = miss;
  const how =
    outcome.status === "error"
      ? outcome.message
      : outcome.status === "failed"
        ? [`${outcome.tag}, with ${outcome.score}`, outcome.detail.cause].filter(Boolean).join(": ")
        : "";
  const kind = runs.some((run) => run.outcome.status === "passed") ? "flaky" : "reference-fails";
  return [
    fault(
      kind,
      `The reference solution did not pass in ${misses.length} of ${runs.length} runs (${how}).`,
      id,
      evidence,
    ),
  ];
}

function skipFaults({ id, outcome, evidence }: CheckedStep): Fault[] {
  const skipped = outcome.status === "passed" && outcome.detail.skipped_tests;
  return Array.isArray(skipped)
    ? [
        fault(
          "reference-skips",
          `Tests skip under the reference solution: ${skipped.slice(0, 5).join(", ")}.`,
          id,
          evidence,
        ),
      ]
    : [];
}

function idleFaults({ id, outcome, evidence }: CheckedStep): Fault[] {
  if (outcome.status === "passed") return [fault("nop-passes", "Doing nothing passes.", id, evidence)];
  return outcome.status === "error" && outcome.tag === "VERIFIER_ERROR"
    ? [fault("no-reward", outcome.message, id, evidence)]
    : [];
}

function scoreOf(outcome: StepOutcome | undefined): number {
  return outcome && "score" in outcome ? outcome.score : 0;
}
