import type { Audited } from "../core/audit-labels.ts";
import type { TrialRecord } from "../core/records.ts";
import { entryKeyOfPlan } from "../core/reducer.ts";
import { digestOf } from "../lib/digest.ts";

/** Enough for about ±7 points on one agent's share. */
const JUDGE_SAMPLE = 200;

export interface ScoredStep {
  /** A digest, which puts steps in a random order that is the same every time. */
  id: string;
  record: TrialRecord;
  step: string;
  passed: boolean;
  results: Audited[];
}

/** The steps that passed or failed after a turn, in the order of their ids. Any start of the list is a fair sample. */
export function scoredSteps(records: TrialRecord[]): ScoredStep[] {
  return records
    .flatMap((record) =>
      [...record.steps].flatMap(([step, { delivered, outcome }]) => {
        const results = delivered?.audited ?? [];
        // Only an agent's turn has an ending. A patch that was made elsewhere has none.
        if (!outcome || outcome.status === "error" || !results.some(({ audit }) => audit === "ending"))
          return [];
        const id = digestOf([record.plan.id, step, delivered?.turn.startedAt]).slice(0, 10);
        return { id, record, step, passed: outcome.status === "passed", results };
      }),
    )
    .sort((a, b) => (a.id < b.id ? -1 : 1));
}

export function sampleForJudge(steps: ScoredStep[], size: number = JUDGE_SAMPLE): ScoredStep[] {
  return interleave(
    strataOf(steps, ({ record, passed }) => `${entryKeyOfPlan(record.plan)} ${passed}`).map((stratum) =>
      stratum.slice(0, size),
    ),
  );
}

export function strataOf<Item>(items: Item[], keyOf: (item: Item) => string): Item[][] {
  const strata = new Map<string, Item[]>();
  for (const item of items) {
    const stratum = strata.get(keyOf(item)) ?? [];
    strata.set(keyOf(item), stratum);
    stratum.push(item);
  }
  return [...strata.values()];
}

/** One from each stratum, then a second from each, and so on. */
export function interleave<Item>(strata: Item[][]): Item[] {
  return strata
    .flatMap((stratum) => stratum.map((item, turn) => ({ item, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ item }) => item);
}
