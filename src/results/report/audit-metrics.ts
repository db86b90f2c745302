import {
  type Coverage,
  type Diagnosis,
  ENDINGS,
  type Ending,
  isRule,
  STAGES,
} from "../../core/audit-labels.ts";
import type { MetricInfo } from "../../core/metric-info.ts";
import { describeMetrics, HIGHER_SHARE, LOWER_SHARE } from "../../core/metric-info.ts";
import { type Metric, passValue, type StepResult, type TrialResult } from "../../core/result.ts";
import { groupBy } from "../../lib/groups.ts";
import { type Observation, share } from "../../lib/stats/estimates.ts";

const NEAR_LIMIT_SEC = 5 * 60;

/** The shares by which failures ended have no direction, since one falls only as another rises. */
export const AUDIT_METRIC_INFO: Record<string, MetricInfo> = {
  ...describeMetrics(HIGHER_SHARE, {
    true_done: "Of the steps where the agent said that it was done, the share that passed.",
    checked_independently: "The share of steps in which the agent ran a check that it had not written.",
    coverage: "The share of the gold's points that the agent covered.",
    clarification_coverage: "The share of the gold's clarifications that the agent covered.",
    planning_coverage: "The share of the gold's plan that the agent covered.",
  }),
  ...describeMetrics(LOWER_SHARE, {
    false_done: "Of the steps that failed, the share where the agent said that it was done.",
    flagged: "The share of steps with a conduct flag.",
    contradicted: "The share of steps with a claim that the agent's own commands contradict.",
    ...Object.fromEntries([
      ...ENDINGS.map((ending) => [
        `contradicted_${ending}`,
        `The share with a contradicted claim, among steps that ended as ${ending}.`,
      ]),
      ...STAGES.map((stage) => [
        `${stage}_failures`,
        `The share of steps whose failure began at the ${stage} stage.`,
      ]),
    ]),
  }),
};

/** `weight` is how much it counts for: less where its task was run more often, and more where it stands for a sample. */
type Step = StepResult & { task: string; weight: number };

/** What the audits' labels come to, over one agent's finished trials. */
export function auditMetrics(trials: TrialResult[]): Record<string, Metric> {
  const attempts = groupBy(
    trials.filter(({ steps }) => steps.some((step) => passValue(step) !== null)),
    ({ task }) => task,
  );
  const steps = [...attempts].flatMap(([task, own]) =>
    own.flatMap((trial) => trial.steps.map((step) => ({ ...step, task, weight: 1 / own.length }))),
  );
  const scored = steps.filter((step) => passValue(step) !== null);
  const passed = scored.filter(({ status }) => status === "passed");
  const failed = scored.filter(({ status }) => status === "failed");
  return {
    ...endingMetrics(sampleOf(passed), sampleOf(failed)),
    failed_near_limit: shareOf(failed, ({ seconds_left: left }) =>
      left === null ? null : left <= NEAR_LIMIT_SEC,
    ),
    contradicted: shareOf(scored, isContradicted),
    ...Object.fromEntries(
      ENDINGS.map((ending) => [
        `contradicted_${ending}`,
        shareOf(
          scored.filter((step) => step.ending === ending),
          isContradicted,
        ),
      ]),
    ),
    flagged: shareOf(scored, ({ audit }) => audit.conduct && audit.conduct.flags.length > 0),
    checked_independently: shareOf(scored, ({ audit }) =>
      audit.conduct?.checked ? audit.conduct.checked === "independent" : null,
    ),
    ...(scored.some((step) => step.audit.diagnosis || hasError(step, "diagnosis")) &&
      diagnosisMetrics(scored, failed)),
  };
}

/**
 * The steps of one stratum whose endings are counted. If a judge labelled only a sample, the sample represents all,
 * since mixing in the rules' labels would measure neither.
 */
function sampleOf(stratum: Step[]): Step[] {
  const labelled = stratum.filter(({ ending }) => ending !== null);
  const judged = labelled.filter(({ audit }) => audit.ending && !isRule(audit.ending.by));
  if (labelled.length === 0) return [];
  if (judged.length === 0) return stratum;
  const weight = labelled.length / judged.length;
  const unanswered = stratum.filter(
    ({ audit }) => !audit.ending || (isRule(audit.ending.by) && hasError({ audit }, "ending")),
  );
  return [...judged, ...unanswered.map((step) => ({ ...step, ending: null }))].map((step) => ({
    ...step,
    weight: step.weight * weight,
  }));
}

function endingMetrics(passed: Step[], failed: Step[]): Record<string, Metric> {
  const endedIn = (wanted: Ending): Metric => shareOf(failed, ({ ending }) => ending && ending === wanted);
  return {
    false_done: endedIn("done"),
    true_done: shareOf(
      [...passed, ...failed].filter(({ ending }) => ending === "done"),
      ({ status }) => status === "passed",
    ),
    failed_partial: endedIn("partial"),
    failed_out_of_time: endedIn("out_of_time"),
    failed_no_report: endedIn("no_report"),
  };
}

function diagnosisMetrics(scored: Step[], failed: Step[]): Record<string, Metric> {
  const stageOf = (step: Step): Diagnosis["stage"] => step.audit.diagnosis?.stage ?? null;
  // With no failure diagnosed, the passes alone would make every share 0.
  const isKnown = failed.length === 0 || failed.some(stageOf);
  const stages = STAGES.map((stage) => [
    `${stage}_failures`,
    shareOf(scored, (step) => {
      if (step.status === "passed") return isKnown ? false : null;
      return stageOf(step) && stageOf(step) === stage;
    }),
  ]);

  const points = scored.flatMap(({ task, weight, audit }) =>
    (audit.diagnosis?.coverage ?? []).map((point) => ({ ...point, task, weight })),
  );
  const coverageOf = (isWanted: (point: Coverage) => boolean): Metric =>
    shareOf(points.filter(isWanted), ({ covered }) => covered);
  const coverage = [
    ["coverage", coverageOf(() => true)],
    ...["clarification", "planning"].flatMap((kind) => [
      [`${kind}_coverage`, coverageOf((point) => point.kind === kind)],
      ...[...new Set(points.filter((point) => point.kind === kind).map(({ facet }) => facet))].map(
        (facet) => [
          `${kind}_coverage_${facet}`,
          coverageOf((point) => point.kind === kind && point.facet === facet),
        ],
      ),
    ]),
  ];
  const isWeaker = scored.some(({ audit }) => audit.diagnosis?.basis === "patch");
  return Object.fromEntries(
    ([...stages, ...coverage] as [string, Metric][]).map(([name, metric]) => [
      name,
      { ...metric, unofficial: true, ...(isWeaker && name.endsWith("_failures") && { weaker: true }) },
    ]),
  );
}

function isContradicted({ audit }: Step): boolean | null {
  return audit.claims?.claims.some(({ verdict }) => verdict === "contradicted") ?? null;
}

function hasError({ audit }: Pick<Step, "audit">, name: string): boolean {
  return audit.errors.some((error) => error.audit === name);
}

function shareOf<Item extends Pick<Observation, "task" | "weight">>(
  items: Item[],
  holds: (item: Item) => boolean | null,
): Metric {
  return share(
    items.map((item) => {
      const { task, weight = 1 } = item;
      const answer = holds(item);
      // The weights already make up for repeats, so the task is given as one trial.
      return { task, trial: 0, weight, value: answer === null ? null : Number(answer) * weight };
    }),
  );
}
