import type { StoredFile } from "../core/files.ts";
import type { Outcome } from "../core/outcome.ts";
import type { Delivery } from "../core/records.ts";
import type { Check, Probe, Step } from "../core/task.ts";
import type { CollectedArtifact } from "./artifacts.ts";
import { passesControl } from "./control.ts";
import { type Findings, keepEvidence, probeSealed, probeShared } from "./probe.ts";
import { score } from "./score.ts";
import { recordError, type Trial } from "./trial.ts";
import { combine, missesGate } from "./verdict.ts";
import { Workspace } from "./workspace.ts";

/** Grades every delivery that has no outcome yet, from what is stored. It never calls the agent. */
export async function grade(trial: Trial): Promise<void> {
  for (const step of trial.task.steps) if (missesGate(step, await gradeStep(trial, step))) return;
}

export async function gradeStep(trial: Trial, step: Step): Promise<Outcome | undefined> {
  const { store } = trial;
  const { delivered, outcome } = store.record.steps.get(step.id) ?? {};
  if (outcome || !delivered) return outcome;
  try {
    const outcomes: Outcome[] = [];
    for (const check of step.checks)
      if (check.visibility === "held-out")
        outcomes.push(await gradeCheck(trial, step, check, delivered.delivery));
    const combined = combine(outcomes);
    const ranOutOfTime =
      combined.status === "failed" &&
      combined.tag === "TESTS_FAILED" &&
      delivered.turn.exit.kind === "timeout";
    store.append({
      type: "graded",
      step: step.id,
      outcome: ranOutOfTime ? { ...combined, tag: "TIMEOUT" } : combined,
    });
  } catch (error) {
    recordError(trial, step, error);
  }
  return store.record.steps.get(step.id)?.outcome;
}

async function gradeCheck(trial: Trial, step: Step, check: Check, delivery: Delivery): Promise<Outcome> {
  const { probe } = check;
  const findings = probe && (await findingsOf(trial, step, check, probe, delivery));
  const scoring = await score(trial, check, findings, () =>
    trial.store.objects.getJson<string>(delivery.message),
  );
  if (scoring.status !== "unusable") return scoring;
  if (probe && (await passesControl(trial, step, check, probe))) {
    return {
      status: "failed",
      score: 0,
      tag: "BROKE_VERIFIER",
      detail: { cause: `The verifier works on the untouched task, but here ${scoring.reason}` },
    };
  }
  return {
    status: "error",
    tag: "VERIFIER_ERROR",
    message: `The verifier gives no result, here or on the untouched task: ${scoring.reason}`,
  };
}

async function findingsOf(
  trial: Trial,
  step: Step,
  check: Check,
  probe: Probe,
  delivery: Delivery,
): Promise<Findings> {
  const { record, objects } = trial.store;
  const stored = record.steps.get(step.id)?.evidence.get(check.id);
  if (stored) return { exit: stored.exit, files: await objects.getJson<StoredFile[]>(stored.files) };
  const findings = await probeDelivery(trial, step, probe, delivery);
  await keepEvidence(trial, step, check, findings);
  return findings;
}

async function probeDelivery(trial: Trial, step: Step, probe: Probe, delivery: Delivery): Promise<Findings> {
  if (probe.place.kind === "sealed") {
    const artifacts = await trial.store.objects.getJson<CollectedArtifact[]>(delivery.artifacts);
    return probeSealed(trial, step, probe, probe.place.environment, artifacts);
  }
  const workspace = await Workspace.open(trial, { from: delivery });
  try {
    return await probeShared(trial, step, probe, workspace);
  } finally {
    await workspace.close();
  }
}
