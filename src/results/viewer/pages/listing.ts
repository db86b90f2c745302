import type { TrialResult } from "../../../core/result.ts";
import { stepValue } from "../../../core/result.ts";
import type { KeyedBoard } from "./keys.ts";
import type { Listing, TrialRow } from "./protocol.ts";

export function listingOf(board: KeyedBoard): Listing {
  const tasks = new Map<string, Record<string, string>>();
  for (const { task, labels } of board.trials) {
    // A label on which a task's trials differ describes the trial, and not the task.
    const shared = Object.entries(tasks.get(task) ?? labels).filter(
      ([name, value]) => labels[name] === value,
    );
    tasks.set(task, Object.fromEntries(shared));
  }
  return {
    tasks: [...tasks].map(([name, labels]) => ({ name, labels })),
    trials: board.trials.map((trial): TrialRow => {
      const { task, attempt, status, score, tag, cost_usd, minutes } = trial;
      return {
        task,
        attempt,
        status,
        score,
        tag,
        cost_usd,
        minutes,
        key: board.keyOf(trial),
        entry: board.entryOf(trial),
        steps: trial.steps.map(({ id, status, ending, audit, facts }) => ({
          id,
          // As in the metrics, a step behind a missed gate is not passed, and one behind an error is unscored.
          status: status === "skipped" && stepValue({ status, facts }) === null ? "error" : status,
          ending: ending ?? undefined,
          stage: audit.diagnosis?.stage ?? undefined,
        })),
        points: pointsOf(trial),
      };
    }),
  };
}

export function pointsOf({ detail }: TrialResult): TrialRow["points"] {
  const { dev_score: dev, held_out_score: heldOut } = detail;
  return typeof dev === "number" && typeof heldOut === "number" ? { dev, heldOut } : undefined;
}
