import type { TrialResult } from "../../core/result.ts";
import { average } from "../../lib/stats/estimates.ts";
import { detailOf, deviation, judgeSpread, starterNoise } from "./metrics.ts";

const MOST_TASKS = 5;
const CLOSE = 10;
export const ABLATIONS = {
  dev_cases: "--dev-cases",
  design_hint: "--design-hint",
  case_time: "--case-time-multiplier",
};

const figure = (value: number): string => String(Number(value.toFixed(1)));

/** The notes below the table for one builder. */
export function commissionNotes(trials: TrialResult[]): string[] {
  const tasks = [...new Set(trials.map(({ task }) => task))].map((task) =>
    trials.filter((trial) => trial.task === task),
  );
  const perTask = [gainNote, spreadNote].flatMap((note) => tasks.flatMap(note).slice(0, MOST_TASKS));
  return [
    ...kinNotes(trials),
    ...roundsNote(trials),
    ...perTask,
    ...panelNote(trials),
    ...ablationNotes(trials),
  ];
}

function roundsNote(trials: TrialResult[]): string[] {
  const all = trials.map((trial) => (detailOf(trial).rounds ?? []).filter((score) => score !== null));
  const longest = all.reduce((most, { length }) => Math.max(most, length), 0);
  const rounds = Array.from({ length: longest }, (_, index) => {
    const scores = all.flatMap((each) => each[index] ?? []);
    return (
      figure(average(scores)) +
      (scores.length < trials.length ? ` (${scores.length} of ${trials.length})` : "")
    );
  });
  return rounds.length > 0 ? [`Dev score by round: ${rounds.join(", ")}.`] : [];
}

function gainNote(builds: TrialResult[]): string[] {
  const measured = builds.filter((trial) => detailOf(trial).starter_score !== undefined);
  const [first] = measured;
  if (!first) return [];
  const { starter_score: starter = 0, starter_scores: scores = [] } = detailOf(first);
  const gain = average(measured.map(({ score }) => score ?? 0));
  const noise = starterNoise(first);
  const doubt =
    scores.length > 1
      ? `Over ${scores.length} evaluations its standard deviation is ${figure(deviation(scores) ?? 0)}, or ${figure(noise ?? 0)} points of gain.`
      : "It was evaluated once; --starter-repeats shows its noise.";
  return [`${first.task}: a gain of ${figure(gain)} on a starter at ${figure(starter)}. ${doubt}`];
}

function spreadNote(builds: TrialResult[]): string[] {
  const scores = builds.flatMap(({ score }) => score ?? []);
  const spread = deviation(scores);
  if (spread === null) return [];
  const [low, high] = [Math.min(...scores), Math.max(...scores)].map(figure);
  return [
    `${builds[0]?.task}: ${scores.length} builds, from ${low} to ${high}, with a standard deviation of ${figure(spread)}.`,
  ];
}

function panelNote(trials: TrialResult[]): string[] {
  const spreads = trials
    .flatMap((trial) => detailOf(trial).cases ?? [])
    .flatMap((each) => judgeSpread(each) ?? []);
  if (spreads.length === 0) return [];
  const close = spreads.filter((spread) => spread <= CLOSE).length;
  return [
    `Judges' agreement: within ${CLOSE} points on ${close} of ${spreads.length} cases, and ${figure(average(spreads))} points apart on average.`,
  ];
}

const FAMILY_NAMES: [RegExp, string][] = [
  [/^(gpt|chatgpt|codex|o\d)/, "gpt"],
  [/claude|^(opus|sonnet|haiku)/, "claude"],
  [/^gem(ini|ma)/, "gemini"],
  [/^(mi[sx]|code|dev|magi|mini)s?tral/, "mistral"],
  [/^(qwen|qwq)/, "qwen"],
  [/llama/, "llama"],
];

/** By the model's name, since a provider serves many makers' models. */
export function modelFamily(label: string): string {
  const name = label
    .toLowerCase()
    .replace(/^[^:]*:/, "")
    .replace(/.*\//, "");
  return FAMILY_NAMES.find(([pattern]) => pattern.test(name))?.[1] ?? /^[a-z]+/.exec(name)?.[0] ?? name;
}

function kinNotes(trials: TrialResult[]): string[] {
  const notes = trials.flatMap(({ model, ...trial }) =>
    (detailOf({ model, ...trial }).cases ?? [])
      .flatMap(({ judges = {} }) => Object.keys(judges))
      .filter((judge) => model && modelFamily(judge) === modelFamily(model))
      .map(
        (judge) =>
          `Warning: the judge ${judge} shares a model family with the builder's ${model}, and may favour it.`,
      ),
  );
  return [...new Set(notes)];
}

function ablationNotes(trials: TrialResult[]): string[] {
  const flags = trials.flatMap(({ labels }) =>
    Object.entries(ABLATIONS).flatMap(([label, flag]) => (labels[label] ? [`${flag} ${labels[label]}`] : [])),
  );
  return flags.length > 0 ? [`Built with ${[...new Set(flags)].join(", ")}.`] : [];
}
