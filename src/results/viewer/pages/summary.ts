import { groupBy } from "../../../lib/groups.ts";
import { overviewsOf } from "../../report/counts.ts";
import { keyFindings } from "../../report/findings.ts";
import { baselineRows, notesOf } from "../../report/notes.ts";
import type { Entry } from "../../report/report.ts";
import type { KeyedBoard } from "./keys.ts";
import { pointsOf } from "./listing.ts";
import type { BoardSummary } from "./protocol.ts";

/** All that the first page needs. It does not grow with the number of trials. */
export function summaryOf(board: KeyedBoard): BoardSummary {
  const { id, title, columns, entries, trials } = board;
  const rank = ({ metrics, headline }: Entry): number => metrics[headline]?.value ?? -Number.MAX_VALUE;
  const tasks = new Set(trials.map(({ task }) => task)).size;
  const byEntry = [...groupBy(trials, board.entryOf)];
  const ranked = byEntry.filter(([, own]) =>
    own.every((trial) => !trial.saw_solution && trial.origin !== "smoke"),
  );
  const taskSets = ranked.map(([, own]) => JSON.stringify([...new Set(own.map(({ task }) => task))].sort()));
  return {
    id,
    title,
    columns,
    notes: [...board.notes, ...notesOf(entries)],
    entries: entries.toSorted((a, b) => rank(b) - rank(a)),
    ranked: ranked.map(([key]) => key),
    isUneven: new Set(taskSets).size > 1,
    baselines: baselineRows(entries),
    slices: board.slices ?? [],
    findings: keyFindings({ format: 1, runs: [], benchmarks: [], entries, trials }).map(
      ({ text, evidence, example }) => ({
        text,
        evidence: evidence || null,
        trial: board.keyOf(example.trial),
        step: example.step.id,
      }),
    ),
    counts: {
      tasks,
      trials: trials.length,
      unfinished: trials.filter(({ status }) => status === "unfinished").length,
      unsolved: overviewsOf(trials, [])[0]?.unsolved.length ?? 0,
    },
    has: { steps: trials.some(({ steps }) => steps.length > 1), dev: trials.some(pointsOf) },
  };
}
