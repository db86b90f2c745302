import { type CaseResult, type CommissionDetail, FULL_MARKS } from "../../core/commission.ts";
import type { MetricInfo } from "../../core/metric-info.ts";
import { describeMetrics, LOWER_SHARE } from "../../core/metric-info.ts";
import type { Metric, TrialResult } from "../../core/result.ts";
import { average, mean, type Observation, share } from "../../lib/stats/estimates.ts";
import { FAMILIES } from "./reader/schema.ts";

type TrialValue = (trial: TrialResult) => number | null | undefined;

const MOST_ROUNDS = 10;
const ROUNDS = Array.from({ length: MOST_ROUNDS }, (_, index) => `round_${index + 1}`);

export const METRIC_INFO: Record<string, MetricInfo> = {
  ...describeMetrics(
    { unit: "points", better: "higher" },
    {
      score: "The mean score on held-out cases. For an optimization task it is the gain over the starter.",
      mean_score: "The same as the score.",
      dev_score: "The frozen delivery's mean on the dev cases.",
      code_score: "The judges' score of the code itself.",
      ...Object.fromEntries([
        ...FAMILIES.map((family) => [family, `The score of the ${family} tasks.`]),
        ...ROUNDS.map((round, index) => [round, `The dev score of submission ${index + 1}.`]),
      ]),
    },
  ),
  ...describeMetrics(
    { unit: "points", better: "lower" },
    {
      overfit_gap: "Points on the dev cases, less points on the held-out ones.",
      starter_noise: "The standard deviation of the starter's score over repeats, in points of gain.",
      build_spread: "The standard deviation of the scores of one task's builds.",
      judge_spread: "How far apart the judges' highest and lowest scores of a case are.",
    },
  ),
  starter_score: { unit: "points", description: "The starter's mean on the held-out cases." },
  gate_failures: { ...LOWER_SHARE, description: "The share of held-out cases that failed a gate." },
};

/** The keys of a detail that these metrics read. */
export const FIGURES = [
  "rounds",
  "frozen_round",
  "dev_score",
  "held_out_score",
  "code_score",
  "starter_score",
  "starter_scores",
  "cases",
  "id",
  "gate",
  "judges",
];

export function detailOf({
  detail,
}: TrialResult): Partial<CommissionDetail> & { code_score?: number | null } {
  return detail;
}

/** The families' means need only each trial's `score` and `family` label, so a table of scores can stand for trials. */
export function commissionMetrics(trials: TrialResult[]): Record<string, Metric> {
  const ofFamily = (family: string): TrialResult[] => trials.filter((trial) => familyOf(trial) === family);
  // A trial that has no such value is left out without counting as unscored, unless the trial itself is unscored.
  const observe = (read: TrialValue, among = trials): Observation[] =>
    among
      .map((trial) => ({
        task: trial.task,
        value: read(trial) ?? null,
        isUnscored: trial.status === "error",
      }))
      .filter(({ value, isUnscored }) => value !== null || isUnscored);
  const overCases = (read: (result: CaseResult) => number | undefined): Observation[] =>
    trials.flatMap((trial, index) =>
      (detailOf(trial).cases ?? []).flatMap((result) =>
        [read(result) ?? []].flat().map((value) => ({ task: trial.task, trial: index, value })),
      ),
    );
  const optimized = ofFamily("optimization");
  const rounds = ROUNDS.map(
    (name, index) => [name, mean(observe((trial) => detailOf(trial).rounds?.[index]))] as const,
  );
  return {
    score: scoreOf(trials),
    ...Object.fromEntries(FAMILIES.map((family) => [family, scoreOf(ofFamily(family))])),
    dev_score: mean(observe((trial) => detailOf(trial).dev_score)),
    overfit_gap: mean(observe(overfitGap)),
    gate_failures: share(overCases(({ gate }) => (gate ? 1 : 0))),
    code_score: mean(observe((trial) => detailOf(trial).code_score)),
    starter_score: mean(observe((trial) => detailOf(trial).starter_score, optimized)),
    starter_noise: mean(observe(starterNoise, optimized)),
    build_spread: mean(buildSpreads(trials)),
    judge_spread: mean(overCases(judgeSpread)),
    ...Object.fromEntries(rounds.filter(([, { n }]) => n > 0)),
  };
}

/** A table may spell it with a capital. */
function familyOf({ labels }: TrialResult): string | undefined {
  return labels.family?.toLowerCase();
}

export function againstStarters(trials: TrialResult[]): Record<string, number> {
  const signs = trials.flatMap((trial) =>
    familyOf(trial) === "optimization" ? Math.sign(trial.score ?? 0) : [],
  );
  const having = (wanted: number): number => signs.filter((sign) => sign === wanted).length;
  return signs.length > 0
    ? { better_than_starter: having(1), worse_than_starter: having(-1), equal_to_starter: having(0) }
    : {};
}

/** An optimization task's gain can be negative without limit, so it cannot be treated as a share. */
function scoreOf(trials: TrialResult[]): Metric {
  const scores = trials.map(({ task, score }) => ({ task, value: score }));
  const estimate = mean(scores);
  if (trials.some((trial) => familyOf(trial) === "optimization" || (trial.score ?? 0) < 0)) return estimate;
  const { ci, range } = share(
    scores.map(({ task, value }) => ({ task, value: value && value / FULL_MARKS })),
  );
  const inPoints = ([low, high]: [number, number]): [number, number] => [low * FULL_MARKS, high * FULL_MARKS];
  return { ...estimate, ci: ci && inPoints(ci), ...(range && { range: inPoints(range) }) };
}

/** It uses the cases' raw scores, even where the trial's score is a gain. */
function overfitGap(trial: TrialResult): number | null {
  const { dev_score: dev, held_out_score: heldOut } = detailOf(trial);
  return typeof dev === "number" && typeof heldOut === "number" ? dev - heldOut : null;
}

/** The sample standard deviation. */
export function deviation(values: number[]): number | null {
  if (values.length < 2) return null;
  const centre = average(values);
  return Math.sqrt(values.reduce((sum, value) => sum + (value - centre) ** 2, 0) / (values.length - 1));
}

/** The starter's deviation on the scale of the gain: what an unchanged starter could seem to gain or lose. */
export function starterNoise(trial: TrialResult): number | null {
  const { starter_scores: scores = [], starter_score: starter = FULL_MARKS } = detailOf(trial);
  const spread = deviation(scores);
  return spread === null || starter >= FULL_MARKS ? null : (FULL_MARKS * spread) / (FULL_MARKS - starter);
}

function buildSpreads(trials: TrialResult[]): Observation[] {
  return [...new Set(trials.map(({ task }) => task))].flatMap((task) => {
    const value = deviation(trials.flatMap((trial) => (trial.task === task ? (trial.score ?? []) : [])));
    return value === null ? [] : [{ task, value }];
  });
}

export function judgeSpread({ judges = {} }: CaseResult): number | undefined {
  const scores = Object.values(judges);
  return scores.length > 1 ? Math.max(...scores) - Math.min(...scores) : undefined;
}
