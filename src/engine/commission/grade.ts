import { type CaseResult, type CommissionDetail, FULL_MARKS } from "../../core/commission.ts";
import type { StoredFile } from "../../core/files.ts";
import type { Detail, FailureTag, Outcome } from "../../core/outcome.ts";
import type { Delivery } from "../../core/records.ts";
import type { Check, Step } from "../../core/task.ts";
import { average } from "../../lib/stats/estimates.ts";
import { judgesFor } from "../trial/judges.ts";
import { score } from "../trial/score.ts";
import { errorOutcome, type Trial } from "../trial/trial.ts";
import { casesOf, evaluateCases, starterEvaluation } from "./cases.ts";
import { changedPaths, type FrozenDelivery, gapClosed } from "./deliveries.ts";

/** Grades the frozen delivery. One case that cannot be scored leaves the whole unscored, and never counts as zero. */
export async function gradeCommission(trial: Trial, step: Step, stored: Delivery): Promise<Outcome> {
  const { objects, record } = trial.store;
  const gain = step.marking?.gain;
  const frozen = await objects.getJson<FrozenDelivery>(stored.frozen ?? "");
  const rounds = frozen.rounds.map(({ devScore }) => devScore);
  if ("refusal" in frozen.delivery)
    return {
      status: "failed",
      score: 0,
      tag: "NO_DELIVERY",
      detail: { cause: frozen.delivery.refusal, rounds },
    };

  const start = await objects.getJson<StoredFile[]>(frozen.start);
  const delivery = await objects.getJson<StoredFile[]>(frozen.delivery.files);
  const [dev, heldOut] = [casesOf(step, "dev"), casesOf(step, "held-out")];
  const own = { delivery, scope: record.plan.id, folder: "cases" };
  const cases = await evaluateCases(trial, step, heldOut, own);
  const devCases = await evaluateCases(trial, step, dev, own);

  const starterScores: number[] = [];
  for (let repeat = 1; repeat <= (gain?.repeats ?? 0); repeat++)
    starterScores.push(
      meanOf(await evaluateCases(trial, step, heldOut, starterEvaluation(trial, start, repeat))),
    );

  const detail: CommissionDetail = {
    held_out_score: meanOf(cases),
    dev_score: dev.length > 0 ? meanOf(devCases) : null,
    ...(gain && { starter_score: average(starterScores), starter_scores: starterScores }),
    rounds,
    frozen_round: frozen.delivery.round,
    cases,
  };
  for (const check of step.checks.filter(({ aside }) => aside))
    Object.assign(detail, await runInformationalCheck(trial, step, check, start, delivery));
  const points = gain ? gapClosed(average(starterScores), meanOf(cases)) : meanOf(cases);
  if (meanOf(cases) >= FULL_MARKS) return { status: "passed", score: points, detail };
  return {
    status: "failed",
    score: points,
    tag: tagOf(cases),
    detail: { cause: causeOf(cases, detail), ...detail },
  };
}

function meanOf(results: CaseResult[]): number {
  return average(results.map(({ score }) => score));
}

function tagOf(cases: CaseResult[]): FailureTag {
  if (cases.some((result) => result.broke_evaluator)) return "BROKE_VERIFIER";
  return cases.some(({ gate }) => gate) ? "GATE_FAILED" : "BELOW_FULL_MARKS";
}

function causeOf(cases: CaseResult[], { dev_score, starter_score }: CommissionDetail): string {
  const gated = cases.filter(({ gate }) => gate);
  const [first] = gated;
  if (first)
    return `${gated.length} of ${cases.length} held-out cases failed a gate. ${first.id}: ${first.gate}`;
  const scores = { "held-out": meanOf(cases), dev: dev_score, "the starter, held-out": starter_score };
  const known = Object.entries(scores).flatMap(([name, value]) =>
    typeof value === "number" ? [`${name} ${Number(value.toFixed(1))}`] : [],
  );
  return `Points: ${known.join("; ")}.`;
}

/**
 * Runs an informational check, whose scorer reads the files that the agent wrote. Its score or failure changes no
 * other.
 */
async function runInformationalCheck(
  trial: Trial,
  step: Step,
  check: Check,
  start: StoredFile[],
  delivery: StoredFile[],
): Promise<Detail> {
  const written = new Set(changedPaths(start, delivery));
  const output = {
    exit: { kind: "exited", code: 0 } as const,
    files: delivery.filter(({ path }) => written.has(path)),
  };
  const panel = judgesFor(trial, step, trial.store.record.plan.id);
  const scoring = await score(trial, check, output, async () => "", panel).catch((error) =>
    errorOutcome(trial, error),
  );
  return "score" in scoring
    ? { [`${check.id}_score`]: scoring.score, [check.id]: scoring.detail }
    : {
        [`${check.id}_score`]: null,
        [check.id]: { error: "message" in scoring ? scoring.message : scoring.reason },
      };
}
