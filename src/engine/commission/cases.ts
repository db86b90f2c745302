import type { AskJudges, Scoring } from "../../core/benchmark.ts";
import { type CaseResult, EVIDENCE } from "../../core/commission.ts";
import { InfrastructureError } from "../../core/errors.ts";
import type { StoredFile } from "../../core/files.ts";
import type { Check, Step } from "../../core/task.ts";
import { hostCapacity } from "../../lib/os/platform.ts";
import { workerPool } from "../../lib/worker-pool.ts";
import { runControl } from "../trial/control.ts";
import { judgesFor } from "../trial/judges.ts";
import { type ProbeOutput, retryOnce, unusable } from "../trial/probe.ts";
import { score } from "../trial/score.ts";
import type { Trial } from "../trial/trial.ts";
import { type CaseRunResult, runCase } from "./case-run.ts";
import { deliveryDigest } from "./deliveries.ts";
import { asStagedProbe, evaluate } from "./evaluation.ts";
import { below } from "./files.ts";
import { runJudging } from "./judging.ts";

/** One delivery that is being evaluated on cases. */
export interface Evaluation {
  delivery: StoredFile[];
  /** Evaluations with the same scope share their cached results. */
  scope: string;
  /** The folder, within the step's, that shows each case's files. */
  folder: string;
  /** It only tests the evaluator, which therefore runs even if a gate fails. */
  isProof?: true;
}

/** The starting files. Every trial of a run shares their results, which are paid for once. */
export function starterEvaluation({ task }: Trial, start: StoredFile[], repeat: number): Evaluation {
  return { delivery: start, scope: `starter ${repeat} of ${task.name}`, folder: `starter/${repeat}` };
}

/** The shell's statuses for a command that it cannot find or run. */
const CANNOT_RUN = [126, 127];
const NOT_RUN: CaseRunResult = { gate: null, output: [], logs: [] };

export function casesOf({ checks }: Step, visibility: Check["visibility"]): Check[] {
  return checks.filter((check) => check.visibility === visibility && !check.aside);
}

/** Runs and scores dev or held-out cases. An infrastructure error is thrown, with the name of its case. */
export function evaluateCases(
  trial: Trial,
  step: Step,
  checks: Check[],
  evaluation: Evaluation,
): Promise<CaseResult[]> {
  return workerPool(checks, casesAtOnce(trial, step, checks), (check) =>
    evaluateCase(trial, step, check, evaluation).catch((error) => {
      throw error instanceof InfrastructureError
        ? new InfrastructureError(error.tag, `Case ${check.id}: ${error.message}`)
        : error;
    }),
  );
}

/** Cases have time limits, so only as many run at once as the machine has CPUs and memory for. */
function casesAtOnce({ sandboxes }: Trial, { marking }: Step, checks: Check[]): number {
  const capacity = sandboxes.capacity ?? hostCapacity();
  const fitting = checks.flatMap(({ probe }) => {
    const { cpus = 0, memoryMb = 0 } = asStagedProbe(probe).environment.resources;
    return [capacity.cpus / cpus, capacity.memoryMb / memoryMb];
  });
  return Math.max(1, Math.floor(Math.min(marking?.parallel ?? 1, ...fitting)));
}

async function evaluateCase(
  trial: Trial,
  step: Step,
  check: Check,
  evaluation: Evaluation,
): Promise<CaseResult> {
  const { resultCache: kept, store } = trial;
  const { delivery, scope, isProof } = evaluation;
  const probe = asStagedProbe(check.probe);
  const show = (files: StoredFile[]): Promise<void> =>
    store.folder(step.id).show(`${evaluation.folder}/${check.id}`, files);

  // A changed evaluator reads the outputs that are stored, so the delivery is not run, and paid for, again.
  const { withheld: _withheld, ...run } = probe.first;
  const ranKey = ["ran", scope, deliveryDigest(delivery), probe.environment, run];
  const ran =
    delivery.length === 0 && !run.fixture
      ? NOT_RUN
      : await kept.get(store, ranKey, () => runCase(trial, step, probe, delivery));
  const seen = [...below(EVIDENCE.output, ran.output), ...ran.logs];
  const zero = (gate: string): CaseResult => ({ id: check.id, score: 0, gate, ...ran.use });
  if (ran.gate && !isProof) {
    await show(seen);
    return zero(ran.gate);
  }

  const evaluatedKey = ["evaluated", ranKey, deliveryDigest(ran.output), probe];
  const evaluated = { delivery, output: ran.output, logs: ran.logs, fixture: ran.fixture };
  let status = 0;
  let isSilent = false;
  const scoring = await retryOnce(async () => {
    const found = await kept.get(store, evaluatedKey, () => evaluate(trial, step, probe, evaluated));
    status = found.exit.kind === "exited" ? found.exit.code : 0;
    isSilent = found.files.some(
      (file) => file.path === EVIDENCE.stdout && file.kind === "file" && file.size === 0,
    );
    await show([...seen, ...found.files]);
    const judged =
      run.judging && found.exit.kind === "exited" && status === 0
        ? await runJudging(trial, step, probe, { ...evaluated, found: found.files, key: evaluatedKey })
        : [];
    const output = { ...found, files: [...seen, ...found.files, ...judged] };
    if (judged.length > 0) await show(output.files);
    return scored(trial, check, output, judgesFor(trial, step, scope));
  }, unusable);

  if (scoring.status === "passed" || scoring.status === "failed") {
    return { id: check.id, score: scoring.score, gate: null, ...ran.use, ...scoring.detail };
  }
  if (scoring.status === "unusable") {
    // An evaluator may expect some output, but must at least be there.
    const isExcused = (status !== 0 || (isProof && isSilent)) && !CANNOT_RUN.includes(status);
    if (isExcused && ran.output.length === 0) return zero("It wrote no output.");
    if (await worksOnEmptyOutput(trial, step, check))
      return { ...zero("Its output broke the evaluator."), broke_evaluator: scoring.reason };
  }
  kept.forget(store, evaluatedKey);
  throw scoring.status === "error"
    ? new InfrastructureError(scoring.tag, scoring.message)
    : new InfrastructureError(
        "VERIFIER_ERROR",
        `the evaluator gives no result, here or on no output: ${scoring.reason}`,
      );
}

function scored(trial: Trial, check: Check, output: ProbeOutput, panel: AskJudges): Promise<Scoring> {
  return score(trial, check, output, async () => "", panel);
}

/**
 * The control for a commission: whether the evaluator gives a result for an empty output. If it does, the delivery is
 * what broke it.
 */
async function worksOnEmptyOutput(trial: Trial, step: Step, check: Check): Promise<boolean> {
  const control = await runControl(trial, step, check, "no output", async () => {
    const output = await evaluate(trial, step, asStagedProbe(check.probe), { delivery: [], output: [] });
    return scored(trial, check, output, async () => []).catch((error): Scoring => {
      // The evaluator got as far as asking the judge, which shows that it works. The judge is not paid for that.
      if (error instanceof InfrastructureError)
        return { status: "error", tag: error.tag, message: error.message };
      throw error;
    });
  });
  return control.status === "error" ? control.tag === "JUDGE_ERROR" : control.status !== "unusable";
}
