import type { Benchmark } from "../../core/benchmark.ts";
import { FULL_MARKS } from "../../core/commission.ts";
import { InputError } from "../../core/errors.ts";
import { decidingOutcome, ERROR_TAGS, FAILURE_TAGS, type Tag } from "../../core/outcome.ts";
import type { StepResult, TrialResult } from "../../core/result.ts";
import { labelsOf } from "../../core/step-audit.ts";
import { digestOf } from "../../lib/digest.ts";
import { groupBy } from "../../lib/groups.ts";
import { average, total } from "../../lib/stats/estimates.ts";
import { didYouMean } from "../../lib/text/spelling.ts";
import { metricInfoOf } from "./metrics.ts";
import { readScoreTable, type ScoreRow } from "./read-score-table.ts";

type Rows = [ScoreRow, ...ScoreRow[]];
type OutcomeFields = Pick<TrialResult, "status" | "score" | "tag" | "facts" | "detail">;

/** The trials that a table of scores stands for. `named` is the benchmark of the rows that name none. */
export async function tableTrials(
  path: string,
  named: string | undefined,
  benchmarks: readonly Benchmark[],
): Promise<TrialResult[]> {
  const rows = await readScoreTable(path);
  const slots = groupBy(rows, ({ benchmark, task, agent, model, effort, variant }) =>
    JSON.stringify([benchmark, task, agent, model, effort, variant]),
  );
  return [...slots].flatMap(([slot, own]) => {
    const benchmark = benchmarkOf(path, own[0], named, benchmarks);
    return attemptsIn(own).map((attempt, index) => ({
      ...toTrial(attempt, benchmark),
      id: digestOf([slot, index]).slice(0, 16),
      attempt: index + 1,
    }));
  });
}

function benchmarkOf(
  path: string,
  row: ScoreRow,
  named: string | undefined,
  all: readonly Benchmark[],
): Benchmark {
  const wanted = named ?? row.benchmark;
  const found = all.find(({ name }) => name === wanted);
  if (found) return found;
  const names = all.map(({ name }) => name);
  const cause =
    wanted === undefined
      ? `${path}: a table does not say which benchmark's scores it holds.`
      : `${named ? "--benchmark" : `${row.place}: benchmark`} ${wanted}: there is no such benchmark.${didYouMean(wanted, names)}`;
  throw new InputError(
    `${cause} Give --benchmark one of ${names.join(", ")}; harbor suits any score from 0 to 1.`,
  );
}

/** Where rows name no attempt, a task or a step that comes again is the next one. */
function attemptsIn(rows: Rows): Rows[] {
  const seen = new Map<string | undefined, number>();
  const attempts = groupBy(rows, ({ attempt, step }) => {
    if (attempt !== undefined) return `named ${attempt}`;
    return String(seen.set(step, (seen.get(step) ?? 0) + 1).get(step));
  });
  for (const attempt of attempts.values()) {
    for (const [first, again] of groupBy(attempt, ({ step }) => step ?? "").values())
      if (again)
        throw new InputError(
          `${again.place}: this attempt at ${again.task} is also at ${first.place}. Remove one row, or give it another attempt.`,
        );
    const whole = attempt.find(({ step }) => step === undefined);
    if (whole && attempt.length > 1)
      throw new InputError(
        `${whole.place}: step is empty, though the trial's other rows name one. Fill it in, or remove the row.`,
      );
  }
  return [...attempts]
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
    .map(([, each]) => each);
}

function toTrial(rows: Rows, benchmark: Benchmark): Omit<TrialResult, "id" | "attempt"> {
  const [{ task, agent, model = null, effort = null, variant = null }] = rows;
  const outcomes = rows.map((row) => outcomeFields(row, benchmark));
  const deciding = decidingOutcome(outcomes);
  const scores = outcomes.flatMap(({ score }) => score ?? []);
  // A trial's figure may stand on one of its steps' rows alone.
  const sumOf = (column: "cost" | "minutes" | "turns"): number | null =>
    rows.some((row) => row[column] !== undefined) ? total(rows.map((row) => row[column] ?? 0)) : null;
  return {
    benchmark: benchmark.name,
    task,
    agent,
    model,
    effort,
    variant,
    labels: Object.assign({}, ...rows.map(({ labels }) => labels).reverse()),
    agent_version: null,
    default_model: false,
    sandbox: "elsewhere",
    origin: "table",
    terms: null,
    saw_solution: agent === "oracle",
    ...deciding,
    score: deciding.score === null ? null : average(scores),
    usage: { input_tokens: null, cached_tokens: null, output_tokens: null },
    cost_usd: sumOf("cost"),
    turns: sumOf("turns"),
    review: null,
    minutes: sumOf("minutes"),
    steps: rows.flatMap(({ step }, index): StepResult[] =>
      step === undefined
        ? []
        : [
            {
              id: step,
              ...(outcomes[index] as OutcomeFields),
              ...labelsOf(undefined),
              reference: null,
              seconds_left: null,
              message: null,
            },
          ],
    ),
    earlier: [],
  };
}

function outcomeFields(row: ScoreRow, benchmark: Benchmark): OutcomeFields {
  const tagAmong = (tags: readonly Tag[]): Tag | undefined => tags.find((tag) => tag === row.tag);
  if (row.status === "unfinished")
    return { status: "unfinished", score: null, tag: null, facts: {}, detail: {} };
  if (row.score === undefined || row.status === "error") {
    const facts = { error: `${row.place} gives no score.` };
    return {
      status: "error",
      score: null,
      tag: tagAmong(ERROR_TAGS) ?? "HARNESS_ERROR",
      facts,
      detail: { ...facts },
    };
  }
  const isInPoints = metricInfoOf(benchmark, "mean_score").unit === "points";
  const full = isInPoints ? FULL_MARKS : 1;
  const score = row.isShare ? row.score * full : row.score;
  // Points that are read as shares would all pass. A status says that the writer meant it.
  if (score > full && !row.status)
    throw new InputError(
      `${row.place}: score is ${score}, but full marks in ${benchmark.name} are ${full}. ${isInPoints ? "Fix it" : "Write 0.85 or 85% for 85 points, or add a column status with passed or failed"}.`,
    );
  if (row.status ? row.status === "passed" : score >= full)
    return { status: "passed", score, tag: null, facts: {}, detail: {} };
  const tag = tagAmong(FAILURE_TAGS) ?? (isInPoints ? "BELOW_FULL_MARKS" : "TESTS_FAILED");
  return { status: "failed", score, tag, facts: {}, detail: {} };
}
