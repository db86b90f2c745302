import type { TrialResult } from "../../core/result.ts";
import { digestOf } from "../../lib/digest.ts";
import { groupBy } from "../../lib/groups.ts";
import { counted } from "../../lib/text/words.ts";
import { termDifferences } from "./conditions.ts";
import { entryKey } from "./entries.ts";

/** Trials that may be ranked against each other: of one benchmark, on the same tasks, under the same terms. */
export interface League<Trial> {
  /** It depends on those three alone, so a link to it outlasts later runs. */
  id: string;
  benchmark: string;
  title: string;
  /** Why it stands apart from the league most like it, and what is not known of it. */
  notes: string[];
  trials: Trial[];
}

/** Within a benchmark, the league with the most entries comes first. A pairing with no finished trial is in none. */
export function leaguesOf<Trial extends TrialResult & { run: string }>(trials: Trial[]): League<Trial>[] {
  const showings = [...groupBy(trials, (trial) => trial.run + entryKey(trial)).values()].filter(
    (own) => finished(own).length > 0,
  );
  const leagues = [...groupBy(showings, leagueKey)]
    .map(([id, alike]) => {
      const trials = alike.flat();
      const tasks = groupBy(finished(trials), ({ task }) => task).size;
      return { id, benchmark: alike[0][0].benchmark, trials, tasks, entries: groupBy(trials, entryKey).size };
    })
    .sort((a, b) => b.entries - a.entries || b.tasks - a.tasks || a.id.localeCompare(b.id));
  return [...groupBy(leagues, ({ benchmark }) => benchmark).values()].flatMap((siblings) => {
    const named = siblings.map((league, index) => ({
      ...league,
      title:
        siblings.length > 1
          ? `${league.benchmark} ${index + 1} (${counted(league.tasks, "task")})`
          : league.benchmark,
    }));
    return named.map(({ id, benchmark, title, trials }, index) => {
      const notes = [...apartNote(trials, named.slice(0, index)), ...doubtsAbout(trials)];
      return { id, benchmark, title, notes, trials };
    });
  });
}

function apartNote(trials: TrialResult[], earlier: { title: string; trials: TrialResult[] }[]): string[] {
  const taskNames = (among: TrialResult[]): string =>
    digestOf([...new Set(finished(among).map(({ task }) => task))].sort());
  const own = taskNames(trials);
  const other = earlier.find((league) => taskNames(league.trials) === own) ?? earlier[0];
  if (!other) return [];
  return [
    `Ranked apart from ${other.title}. ${reasonsApart(finished(trials), finished(other.trials)).join(" ")}`,
  ];
}

function finished<Trial extends TrialResult>(trials: Trial[]): Trial[] {
  return trials.filter(({ status }) => status !== "unfinished");
}

/**
 * The tasks and terms that define a league. Only finished trials count, so that a run that stopped after its easy
 * tasks is not ranked with complete ones.
 */
function leagueKey(trials: TrialResult[]): string {
  const grounds = finished(trials).map(({ benchmark, task, terms, origin }) =>
    digestOf([benchmark, task, terms, origin === "smoke"]),
  );
  return digestOf([...new Set(grounds)].sort()).slice(0, 12);
}

const isSmoke = (trials: TrialResult[]): boolean => trials.some(({ origin }) => origin === "smoke");
const lacksTerms = (trials: TrialResult[]): boolean => trials.some(({ terms }) => terms === null);

function reasonsApart(own: TrialResult[], first: TrialResult[]): string[] {
  const reasons = [
    ...termDifferences(own, first),
    ...(isSmoke(own) === isSmoke(first) ? [] : ["Only one is a smoke test."]),
    ...(lacksTerms(own) === lacksTerms(first) ? [] : ["Only one has its terms on record."]),
  ];
  return reasons.length > 0 ? reasons : ["Some of the tasks had other limits, judges or content."];
}

function doubtsAbout(trials: TrialResult[]): string[] {
  const open = trials.length - finished(trials).length;
  return [
    ...(open > 0 ? [`Unfinished, and in no metric: ${counted(open, "trial")}.`] : []),
    ...(lacksTerms(trials)
      ? ["The tasks' names match. Their content, limits and judges are not on record, and may differ."]
      : []),
  ];
}
