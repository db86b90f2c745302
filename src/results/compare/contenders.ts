import { InputError } from "../../core/errors.ts";
import type { TrialResult } from "../../core/result.ts";
import { groupBy } from "../../lib/groups.ts";
import { phraseOf, plain } from "../../lib/text/words.ts";
import { entryKey, modelOf } from "../report/entries.ts";

/** One pairing's trials in one source. */
export interface ComparedEntry {
  name: string;
  source: string;
  benchmark: string;
  /** The same for one pairing in every source. */
  pairing: string;
  trials: [TrialResult, ...TrialResult[]];
}

export type Match = [baseline: ComparedEntry, candidate: ComparedEntry];

/** An entry's name includes its source only where the name would otherwise be ambiguous. */
export function comparedEntries(sources: Map<string, TrialResult[]>): ComparedEntry[] {
  const sides = [...sources].flatMap(([source, all]) =>
    [
      ...groupBy(
        all.filter(({ origin }) => origin !== "smoke"),
        entryKey,
      ),
    ].map(([pairing, trials]) => ({
      name: phraseOf({ ...trials[0], model: modelOf(trials) }),
      source,
      benchmark: trials[0].benchmark,
      pairing,
      trials,
    })),
  );
  const twins = (side: ComparedEntry, among: ComparedEntry[]): ComparedEntry[] =>
    among.filter(({ name, benchmark }) => name === side.name && benchmark === side.benchmark);
  const placed = sides.map((side) =>
    twins(side, sides).some(({ source }) => source !== side.source)
      ? { ...side, name: `${side.name} in ${plain(side.source)}` }
      : side,
  );
  return placed.map((side) => {
    const same = twins(side, placed);
    return same.length > 1 ? { ...side, name: `${side.name} (${same.indexOf(side) + 1})` } : side;
  });
}

/**
 * Which entries are compared, within each benchmark. If every source has the same pairings, each is compared with
 * itself in the first source. Otherwise all are compared with the named baseline, or each with every earlier entry.
 */
export function matchesOf(sides: ComparedEntry[], baseline: string | undefined): Match[] {
  const matches = [...groupBy(sides, ({ benchmark }) => benchmark).values()].flatMap((own): Match[] => {
    const named = baseline === undefined ? undefined : baselineAmong(own, baseline);
    if (named) return own.filter((side) => side !== named).map((side) => [named, side]);
    const sources = new Set(own.map(({ source }) => source)).size;
    const pairings = [...groupBy(own, ({ pairing }) => pairing).values()];
    if (sources > 1 && pairings.every(({ length }) => length === sources))
      return pairings.flatMap(([first, ...later]) => later.map((side): Match => [first, side]));
    return own.flatMap((first, index) => own.slice(index + 1).map((side): Match => [first, side]));
  });
  if (matches.length > 0) return matches;
  const found =
    sides.map(({ name, benchmark }) => `${name} on ${benchmark}`).join("; ") || "no trial but a smoke test's";
  throw new InputError(
    `There is nothing to compare: that takes two agents or two runs on one benchmark, and this has ${found}. Name another run.`,
  );
}

function baselineAmong(sides: ComparedEntry[], wanted: string): ComparedEntry {
  const fits = [
    sides.filter(({ name }) => name === wanted),
    sides.filter(({ source, trials: [{ agent, model, variant }] }) =>
      [source, agent, model, variant ?? "base"].includes(wanted),
    ),
    sides.filter(({ name }) => name.includes(wanted)),
  ].find(({ length }) => length > 0);
  if (fits?.length === 1) return fits[0] as ComparedEntry;
  const names = (fits ?? sides).map(({ name }) => `"${name}"`).join(", ");
  throw new InputError(
    `--baseline ${wanted}: ${fits ? "several have" : "nobody has"} that name on ${sides[0]?.benchmark}. Choose one of ${names}.`,
  );
}
