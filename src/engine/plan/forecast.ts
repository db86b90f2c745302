import type { TrialPlan, TrialRecord } from "../../core/records.ts";
import { entryKeyOfPlan } from "../../core/reducer.ts";
import { reviewing } from "../../core/variant.ts";
import type { PlannedTrial } from "./plan.ts";

/** The limits of a trial's turns and probes, added up. One that has none counts as `unlimited`. */
export function limitSeconds({ task, variant }: PlannedTrial, unlimited: number): number {
  const rounds = reviewing(variant) ? 2 : 1;
  return sum(
    task.steps.flatMap(({ agent, checks }) => [
      (agent.timeoutSec ?? unlimited) * rounds,
      ...checks.map(({ probe }) => (probe ? (probe.timeoutSec ?? unlimited) : 0)),
    ]),
  );
}

/** If every turn and every probe takes its whole limit. `null` if one has none. Building and setting up come on top. */
export function worstCaseSeconds(trials: PlannedTrial[], parallel: number): number | null {
  const lengths = trials.map((trial) => limitSeconds(trial, Infinity));
  const longest = lengths.reduce((most, length) => Math.max(most, length), 0);
  // In any order, the last trial starts no later than when the others are shared out evenly.
  const seconds = trials.length <= parallel ? longest : (sum(lengths) - longest) / parallel + longest;
  return Number.isFinite(seconds) ? seconds : null;
}

/** What trials cost before, by pairing and by task. */
export class EarlierCosts {
  readonly #byPairing = new Map<string, { task: string; perStep: number }[]>();

  constructor(records: TrialRecord[]) {
    for (const { plan, verdict, steps, spend } of records) {
      const isUseful = plan.metered && verdict && verdict.outcome.status !== "error" && steps.size > 0;
      if (!isUseful || spend.agent.costUsd === null) continue;
      const known = this.#byPairing.get(pairingOf(plan)) ?? [];
      this.#byPairing.set(pairingOf(plan), known);
      known.push({ task: plan.task, perStep: spend.agent.costUsd / steps.size });
    }
  }

  /** How many trials an estimate for this pairing rests on. */
  countFor(plan: TrialPlan): number {
    return this.#byPairing.get(pairingOf(plan))?.length ?? 0;
  }

  /** From the same pairing at the same task, or else at its benchmark's other tasks. */
  suggest({ plan, agent }: PlannedTrial): number | null {
    if (agent.usesModel === "never") return 0;
    const all = this.#byPairing.get(pairingOf(plan)) ?? [];
    const same = all.filter(({ task }) => task === plan.task);
    const basis = same.length > 0 ? same : all;
    return basis.length > 0
      ? (sum(basis.map(({ perStep }) => perStep)) / basis.length) * plan.steps.length
      : null;
  }
}

/** A smoke test's cost counts as any other's. */
function pairingOf(plan: TrialPlan): string {
  return entryKeyOfPlan({ ...plan, smoke: undefined });
}

function sum(terms: number[]): number {
  return terms.reduce((total, term) => total + term, 0);
}
