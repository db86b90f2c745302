import { type Commission, WORKSPACE } from "../../core/commission.ts";
import { InfrastructureError } from "../../core/errors.ts";
import type { StoredFile } from "../../core/files.ts";
import type { Step } from "../../core/task.ts";
import { Tail } from "../../lib/streams.ts";
import type { Trial } from "../trial/trial.ts";
import { casesOf, evaluateCases, starterEvaluation } from "./cases.ts";
import { rejectionReason } from "./deliveries.ts";
import { asStagedProbe } from "./evaluation.ts";
import { inDelivery, unpacked, withSandboxHolding } from "./files.ts";
import { exitGate } from "./gates.ts";

/**
 * Says why these files cannot be accepted, or `null` if they can. It uses no case and no evaluator, so the builder
 * may be told the reason.
 */
export async function validateDelivery(
  trial: Trial,
  step: Step,
  { rules, regression }: Commission,
  start: StoredFile[],
  delivery: StoredFile[],
): Promise<string | null> {
  const refusal = rejectionReason(rules, start, delivery);
  if (refusal || !regression) return refusal;
  const failure = await failureOf(trial, step, regression, delivery);
  return failure && `It breaks what worked, by \`${regression}\`. ${failure}`;
}

/**
 * If the starting files fail the regression check, every submission would be refused. This finds that before a turn
 * is paid for.
 */
export async function assertSoundStart(
  trial: Trial,
  step: Step,
  { regression }: Commission,
  start: StoredFile[],
): Promise<void> {
  const failure = regression && start.length > 0 && (await failureOf(trial, step, regression, start));
  if (failure)
    throw new InfrastructureError(
      "VERIFIER_ERROR",
      `The regression command, \`${regression}\`, fails before anything is changed. ${failure}`,
    );
}

/**
 * Scores the starting files on one case, so that an evaluator that cannot run here is found before a turn is paid
 * for. No judge is asked: an evaluator that gets as far as asking one works.
 */
export async function proveEvaluator(trial: Trial, step: Step, start: StoredFile[]): Promise<void> {
  // A gain needs the starter's held-out results anyway, so there the proof costs nothing.
  const checks = [...(step.marking?.gain ? [] : casesOf(step, "dev")), ...casesOf(step, "held-out")];
  const proof = { ...starterEvaluation(trial, start, 1), folder: "proof", isProof: true } as const;
  await evaluateCases({ ...trial, judges: [] }, step, checks.slice(0, 1), proof).catch((error) => {
    if (!(error instanceof InfrastructureError)) throw error;
    if (error.tag !== "JUDGE_ERROR")
      throw new InfrastructureError(error.tag, `The builder was not started. ${error.message}`);
  });
}

function failureOf(
  trial: Trial,
  step: Step,
  regression: string,
  delivery: StoredFile[],
): Promise<string | null> {
  const { store, signal } = trial;
  const { environment, first } = asStagedProbe(casesOf(step, "held-out")[0]?.probe ?? null);
  const { timeoutSec } = first;
  const files = unpacked(WORKSPACE.delivery, delivery, store.objects);
  return withSandboxHolding(trial, { environment, files }, async (sandbox) => {
    const log = new Tail(3000);
    const script = inDelivery(regression);
    const exit = await sandbox.run({ script, timeoutSec, signal, onStdout: log.push, onStderr: log.push });
    const failure = exitGate(exit, timeoutSec);
    return failure && `${failure}\n${log.text()}`.trim();
  });
}
