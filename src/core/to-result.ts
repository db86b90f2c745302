import { blameAcrossTrials } from "./blame.ts";
import type { Detail, ReferenceFinding, StepOutcome } from "./outcome.ts";
import type { Spend, StepRecord, TrialRecord } from "./records.ts";
import { mainModel, wasRestored } from "./reducer.ts";
import type { StepResult, TrialResult } from "./result.ts";
import { labelsOf } from "./step-audit.ts";

type Standing = Pick<StepResult, "status" | "score" | "tag" | "detail">;

/** Trials as reports show them, with the blame that depends on the other trials of their tasks. */
export function toResults(items: (TrialRecord | TrialResult)[]): TrialResult[] {
  return blameAcrossTrials(items.map(asResult));
}

/** A table's trials have no record. */
export function asResult(item: TrialRecord | TrialResult): TrialResult {
  return "plan" in item ? toResult(item) : item;
}

export function toResult(record: TrialRecord): TrialResult {
  const { plan, verdict, spend } = record;
  const steps = plan.steps.map((id, index) =>
    toStepResult(id, verdict?.steps[index]?.outcome, record.steps.get(id), record.reference?.[id]),
  );
  const turns = [...record.steps.values()].flatMap(({ delivered }) => delivered?.turn ?? []);
  const { status, score, tag } = standingOf(verdict?.outcome);
  const known = <Figure>(figure: Figure): Figure | null =>
    plan.metered || spend.agent.callsByModel.size > 0 ? figure : null;
  return {
    id: plan.id,
    benchmark: plan.benchmark,
    task: plan.task,
    labels: plan.labels,
    agent: plan.agent,
    agent_version: turns[0]?.agentVersion ?? null,
    model: plan.model ?? mainModel(spend.agent),
    default_model: plan.model === null,
    effort: plan.effort,
    variant: plan.variant ?? null,
    attempt: plan.attempt,
    sandbox: plan.sandbox,
    origin: plan.smoke ? "smoke" : plan.sandbox === "elsewhere" ? "job" : "run",
    terms: plan.terms ?? null,
    saw_solution: plan.sawSolution ?? false,
    status: status === "skipped" ? "unfinished" : status,
    score,
    tag,
    detail: {
      ...stepsDetail(steps, status),
      ...(plan.warnings.length > 0 && { warnings: plan.warnings }),
      ...(spend.agent.cutCalls > 0 && { cut_calls: spend.agent.cutCalls }),
      ...Object.fromEntries(
        (["verifier", "judge", "runtime"] as const)
          .filter((by) => spend[by].calls > 0)
          .map((by) => [`${by}_usage`, { ...usageOf(spend[by]), cost_usd: spend[by].costUsd }]),
      ),
    },
    usage: known(usageOf(spend.agent)) ?? { input_tokens: null, cached_tokens: null, output_tokens: null },
    cost_usd: known(spend.agent.costUsd),
    turns: plan.metered ? spend.agent.calls : spend.agent.calls || null,
    review: plan.hasReview
      ? { cost_usd: known(spend.review.costUsd), turns: known(spend.review.calls) }
      : null,
    minutes: turns.some(({ madeElsewhere }) => !madeElsewhere)
      ? turns.reduce((sum, turn) => sum + turn.seconds + (turn.reviewSeconds ?? 0), 0) / 60
      : null,
    steps,
    earlier: record.earlier.map(({ outcome, steps }) => ({
      ...brief(outcome),
      steps: steps.map(({ id, outcome }) => ({ id, ...brief(outcome) })),
    })),
  };
}

function brief(outcome: StepOutcome): Omit<Standing, "detail"> {
  const { status, score, tag } = standingOf(outcome);
  return { status, score, tag };
}

function usageOf({ inputTokens, cachedTokens, outputTokens }: Spend): TrialResult["usage"] {
  return { input_tokens: inputTokens, cached_tokens: cachedTokens, output_tokens: outputTokens };
}

/** The detail of the step that decided the trial, and of the others by their ids. */
function stepsDetail(steps: StepResult[], status: StepResult["status"]): Detail {
  if (steps.length === 1) return steps[0]?.detail ?? {};
  const deciding = status === "passed" ? steps.at(-1) : steps.find((step) => step.status === status);
  return {
    ...deciding?.detail,
    ...(deciding && status !== "passed" && { step: deciding.id }),
    steps: Object.fromEntries(steps.map(({ id, detail }) => [id, detail])),
  };
}

function toStepResult(
  id: string,
  outcome: StepOutcome | undefined,
  record: StepRecord | undefined,
  reference: ReferenceFinding | undefined,
): StepResult {
  const restoredTools = [...(record?.evidence.values() ?? [])].flatMap(
    (evidence) => evidence.restoredTools ?? [],
  );
  const { detail, ...standing } = standingOf(outcome ?? record?.outcome);
  const turn = record?.delivered?.turn;
  return {
    id,
    ...standing,
    reference: reference ?? null,
    ...labelsOf(record),
    seconds_left: turn?.limitSec ? Math.max(0, Math.round(turn.limitSec - turn.seconds)) : null,
    message: turn?.excerpt ?? null,
    detail: {
      ...detail,
      ...(turn?.exit.kind === "timeout" && { agent_timed_out: true }),
      ...(turn?.exit.kind === "exited" && turn.exit.code !== 0 && { agent_exit_code: turn.exit.code }),
      ...(standing.status !== "passed" && lostServices(record) && { graded_without_services: true }),
      ...(record?.delivered?.delivery.leftOut && { files_left_out: record.delivered.delivery.leftOut }),
      ...(restoredTools.length > 0 && { restored_tools: restoredTools }),
      ...(turn?.blockedHosts.length && { blocked_hosts: turn.blockedHosts }),
    },
  };
}

function lostServices(record: StepRecord | undefined): boolean {
  const { hadServices, lostServices: lostEarlier } = record?.delivered?.delivery ?? {};
  return Boolean(lostEarlier ?? (hadServices && record && wasRestored(record)));
}

function standingOf(outcome: StepOutcome | undefined): Standing {
  switch (outcome?.status) {
    case undefined:
      return { status: "unfinished", score: null, tag: null, detail: {} };
    case "skipped":
      return { status: "skipped", score: null, tag: null, detail: { after: outcome.after } };
    case "error":
      return { status: "error", score: null, tag: outcome.tag, detail: { error: outcome.message } };
    case "failed":
      return { status: "failed", score: outcome.score, tag: outcome.tag, detail: outcome.detail };
    case "passed":
      return { status: "passed", score: outcome.score, tag: null, detail: outcome.detail };
  }
}

/** By trial, the steps that are unscored because their task is broken. */
export function leftOutAsBroken(records: TrialRecord[]): Map<string, string[]> {
  if (!records.some(({ reference }) => reference)) return new Map();
  const isLeftOut = ({ tag }: Pick<StepResult, "tag">): boolean => tag === "BROKEN_TASK";
  return new Map(
    toResults(records)
      .filter(isLeftOut)
      .map(({ id, steps }) => [id, steps.filter(isLeftOut).map((step) => step.id)]),
  );
}
