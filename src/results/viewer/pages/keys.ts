import { digestOf } from "../../../lib/digest.ts";
import { groupBy } from "../../../lib/groups.ts";
import { entryKey, modelOf } from "../../report/entries.ts";
import type { Board, ReportedTrial } from "../source.ts";
import type { NamedEntry } from "./protocol.ts";

/** A board with the names that links use for its entries and trials. */
export interface KeyedBoard extends Board {
  entries: NamedEntry[];
  byKey: Map<string, ReportedTrial>;
  keyOf(trial: ReportedTrial): string;
  entryOf(trial: ReportedTrial): string;
}

export function withKeys(board: Board): KeyedBoard {
  const byKey = new Map<string, ReportedTrial>();
  const keys = new Map<ReportedTrial, string>();
  for (const trial of board.trials) {
    // A trial's id comes from its content, so two runs of the same command share ids.
    const key = byKey.has(trial.id) ? `${trial.id}~${shortDigest(trial.run)}` : trial.id;
    byKey.set(key, trial);
    keys.set(trial, key);
  }

  const groups = [...groupBy(board.trials, entryKey)].map(([name, trials]) => {
    const [{ agent, effort, variant, origin }] = trials;
    return { name, pairing: JSON.stringify([agent, modelOf(trials), effort, variant, origin !== "smoke"]) };
  });
  // Two entries read alike where an agent chose a model that was also named for it. They come in their trials' order.
  const unclaimed = groupBy(groups, ({ pairing }) => pairing);
  const entryKeys = new Map<string, string>();
  const entries = board.entries.map((entry, order) => {
    const { agent, model, effort, variant, comparable } = entry;
    const pairing = JSON.stringify([agent, model, effort, variant, comparable]);
    const name = unclaimed.get(pairing)?.shift()?.name ?? pairing;
    const key = shortDigest(name);
    entryKeys.set(name, key);
    return { ...entry, key, order };
  });
  return {
    ...board,
    entries,
    byKey,
    keyOf: (trial) => keys.get(trial) ?? trial.id,
    entryOf: (trial) => entryKeys.get(entryKey(trial)) ?? "",
  };
}

function shortDigest(text: string): string {
  return digestOf(text).slice(0, 8);
}
