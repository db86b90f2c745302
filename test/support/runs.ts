import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export function journalOf(out) {
  return existsSync(join(out, "journal.jsonl")) ? readFileSync(join(out, "journal.jsonl"), "utf8") : "";
}

/** A report without what the clock decides, or where it is. */
export function essence({ entries, trials }) {
  const timeless = ({ minutes: _minutes, run: _run, seconds_left: _left, ...rest }) => rest;
  return {
    entries: entries.map((entry) => ({ ...entry, metrics: timeless(entry.metrics) })),
    trials: trials.map((trial) => ({ ...timeless(trial), steps: trial.steps.map(timeless) })),
  };
}
