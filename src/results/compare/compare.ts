import { type Benchmark, headlineOf } from "../../core/benchmark.ts";
import { InputError } from "../../core/errors.ts";
import type { TrialResult } from "../../core/result.ts";
import { type Entry, summarise } from "../report/entries.ts";
import { assertMetrics, attemptsOf, metricInfoOf } from "../report/metrics.ts";
import { groupByLabel, OF_PAIRINGS } from "../report/slices.ts";
import { type ComparedEntry, comparedEntries, type Match, matchesOf } from "./contenders.ts";
import { type ByTask, byTask, type Difference, differenceOf, pairsOf } from "./differences.ts";
import { warningsOf } from "./warnings.ts";

export interface ComparisonOptions {
  /** Each benchmark's headline when absent. */
  metrics?: string[];
  by?: string[];
  baseline?: string;
}

export interface Comparison extends Difference {
  benchmark: string;
  /** Contenders' names. */
  baseline: string;
  candidate: string;
  /** `null` is all tasks. */
  slice: { by: string; value: string | null } | null;
  /** Of a trial's means, on the same tasks. `null` where either's is unknown. */
  cost: Difference | null;
  minutes: Difference | null;
  /** The name of the one that clearly is, if either. */
  cheaper: string | null;
  quicker: string | null;
  /** The tasks that only the candidate solved, and that only the baseline did. */
  flipped: { gained: string[]; lost: string[] };
}

export interface Comparisons {
  format: 1;
  runs: string[];
  contenders: (Entry & Pick<ComparedEntry, "name" | "source">)[];
  /** Of each interval, so that all of them together hold at 95%. */
  confidence: number;
  comparisons: Comparison[];
  /** Whether any candidate is worse. */
  regression: boolean;
  warnings: string[];
}

export function buildComparisons(
  sources: Map<string, TrialResult[]>,
  benchmarks: readonly Benchmark[],
  { metrics = [], by = [], baseline }: ComparisonOptions,
): Comparisons {
  const sides = comparedEntries(sources);
  const matches = matchesOf(sides, baseline);
  const contenders = sides.map(({ name, source, trials }) => ({
    name,
    source,
    ...(summarise(trials, benchmarks)[0] as Entry),
  }));
  assertMetrics(metrics, contenders);
  assertComparable(metrics, by);
  const all = sides.flatMap((side) => side.trials.map((trial) => ({ ...trial, side })));
  const scopes: [Comparison["slice"], typeof all][] = [
    [null, all],
    ...by.flatMap((label) =>
      groupByLabel(all, label).map(([value, some]): [Comparison["slice"], typeof all] => [
        { by: label, value },
        some,
      ]),
    ),
  ];
  const definitionOf = (side: ComparedEntry): Benchmark | undefined =>
    benchmarks.find(({ name }) => name === side.benchmark);
  // pass@k means the same on both sides only at the smaller k.
  const k = (side: ComparedEntry): number =>
    Math.min(
      ...sides
        .filter(({ benchmark }) => benchmark === side.benchmark)
        .map(({ trials }) => attemptsOf(trials)),
    );
  const questions = scopes.flatMap(([slice, trials]) => {
    const measured = new Map(
      sides.map((side) => [
        side,
        byTask(
          trials.filter((trial) => trial.side === side),
          definitionOf(side),
          k(side),
        ),
      ]),
    );
    return matches.flatMap((match) => {
      const definition = definitionOf(match[0]);
      const tasks = match.map((side) => measured.get(side)) as [ByTask, ByTask];
      return (
        metrics.length > 0
          ? metrics
          : [
              headlineOf(
                definition,
                match.flatMap((side) => side.trials),
              ),
            ]
      )
        .map((metric) => ({ match, slice, tasks, metric, info: metricInfoOf(definition, metric) }))
        .filter(({ metric }) => pairsOf(tasks, metric).length > 0);
    });
  });
  if (questions.length === 0)
    throw new InputError(
      `There is nothing to compare: ${matches[0]?.map(({ name }) => name).join(" and ")} have ${metrics.join(" or ") || "a score"} on no task in common. Run both on the same tasks.`,
    );
  const among = questions.length;
  const comparisons = questions.map(({ match, slice, tasks, metric, info }) => ({
    benchmark: match[0].benchmark,
    baseline: match[0].name,
    candidate: match[1].name,
    slice,
    ...(differenceOf(tasks, { metric, ...info, among }) as Difference),
    ...besideQuality(match, tasks, among),
  }));
  return {
    format: 1,
    runs: [...sources.keys()],
    contenders,
    confidence: 1 - 0.05 / among,
    comparisons,
    regression: comparisons.some(({ verdict }) => verdict === "worse"),
    warnings: warningsOf(sides, matches),
  };
}

function assertComparable(metrics: string[], by: string[]): void {
  if (metrics.includes("cost_per_pass"))
    throw new InputError(
      "--metric cost_per_pass: a failed task has none, so it cannot be paired. Compare cost.",
    );
  const own = OF_PAIRINGS.find((field) => by.includes(field));
  if (own)
    throw new InputError(
      `--by ${own}: that is what is compared. Slice by a label of the tasks, or use "holdout report --by ${own}".`,
    );
}

function besideQuality(
  [baseline, candidate]: Match,
  tasks: [ByTask, ByTask],
  among: number,
): Pick<Comparison, "cost" | "minutes" | "cheaper" | "quicker" | "flipped"> {
  const cost = differenceOf(tasks, { metric: "cost", unit: "dollars", better: "lower", among });
  const minutes = differenceOf(tasks, { metric: "minutes", unit: "number", better: "lower", among });
  const winnerOf = (difference: Difference | null): string | null => {
    if (difference?.verdict === "better") return candidate.name;
    return difference?.verdict === "worse" ? baseline.name : null;
  };
  const onlyIn = (one: ByTask, other: ByTask): string[] =>
    [...one].flatMap(([task, { isSolved }]) => (isSolved && other.get(task)?.isSolved === false ? task : []));
  return {
    cost,
    minutes,
    cheaper: winnerOf(cost),
    quicker: winnerOf(minutes),
    flipped: { gained: onlyIn(tasks[1], tasks[0]), lost: onlyIn(...tasks) },
  };
}
