import { once } from "../../lib/memo.ts";
import { type Change, isSweeping, pathsOf } from "../history/changes.ts";
import { type Edit, editsOf, versionsOf } from "../history/edits.ts";
import type { History } from "../history/history.ts";
import { linesToBlame } from "./lines.ts";

const MOST_FILES = 10;
const SWEEPING_WEIGHT = 0.2;
const MOST_HOPS = 3;
/** The weight of the author who wrote a line before its last author did. */
const EARLIER_WEIGHT = 0.5;
/** The weight of an altered line's earlier author, or of an insertion's next neighbour. */
const CLOSE = 0.5;
/** Of the heaviest suspect's weight. */
const MUCH = 0.25;

export interface BlamedChange {
  change: Change;
  /** Whether it wrote much of what the fix is about, some of it, or only something near. */
  part: "much" | "some" | "near";
}

/** SZZ: finds the changes that last wrote the lines that a fix alters, or inserts between. */
export class Blame {
  readonly #history: History;

  constructor(history: History) {
    this.#history = history;
  }

  /** The likeliest first. A change that landed after the defect was reported cannot have made it. */
  async suspectsOf(fix: Change, reportedAt: string = fix.date): Promise<BlamedChange[]> {
    const edits = await editsOf(this.#history.repository, fix, pathsOf(fix, "source"));
    const cutOff = reportedAt < fix.date ? Date.parse(reportedAt) : Number.POSITIVE_INFINITY;
    const weights = new Map<Change, number>();
    for (const found of await Promise.all(
      edits.slice(0, MOST_FILES).map((edit) => this.#file(fix, edit, cutOff)),
    ))
      for (const [change, weight] of found) weights.set(change, (weights.get(change) ?? 0) + weight);
    // Most defects are found soon, so an older change is less likely to be the cause.
    const scoreOf = (change: Change): number =>
      (weights.get(change) ?? 0) / (30 + Math.max(0, daysBetween(change, fix)));
    const much = MUCH * Math.max(...weights.values());
    return [...weights]
      .sort(([a], [b]) => scoreOf(b) - scoreOf(a))
      .map(([change, weight]) => ({
        change,
        part: weight < CLOSE ? "near" : weight < much ? "some" : "much",
      }));
  }

  async #file(fix: Change, edit: Edit, cutOff: number): Promise<[Change, number][]> {
    const lines = linesToBlame(edit, (await versionsOf(this.#history.repository, fix, edit)).before);
    const isLate = (change: Change): boolean => Date.parse(change.date) > cutOff;
    const ignored = new Set(await this.#listedAsCosmetic());
    const found = new Map<string, [Change, number]>();
    const authored = new Set<number>();
    let open = [...lines.keys()];
    // The last change to a line may have broken it, or only tidied it. So blame runs a second time, skipping that
    // change.
    for (let hop = 0; open.length > 0 && hop < MOST_HOPS; hop++) {
      const flags = [...(hop > 0 ? ["-M", "-C"] : []), ...[...ignored].map((hash) => `--ignore-rev=${hash}`)];
      const authors = await this.#authors(fix.base, edit.from, open, flags);
      open = [];
      for (const [line, hash] of authors) {
        const change = this.#history.changeOf(hash);
        const [weight, key] = [lines.get(line) ?? 0, `${line} ${hash}`];
        if (!change || found.has(key)) continue;
        const looksPast = isLate(change) || isSweeping(change);
        const share = isSweeping(change) ? SWEEPING_WEIGHT : authored.has(line) ? EARLIER_WEIGHT : 1;
        if (!isLate(change)) found.set(key, [change, weight * share]);
        if (!looksPast) authored.add(line);
        // Each blame walks the file's history, which is too slow for distant lines.
        if (weight < CLOSE || (hop > 0 && !looksPast)) continue;
        ignored.add(hash);
        open.push(line);
      }
    }
    return [...found.values()];
  }

  /** The commit that wrote each line, whatever was done to its spaces since. */
  async #authors(
    commit: string,
    path: string,
    lines: number[],
    flags: string[],
  ): Promise<[number, string][]> {
    const listing = await this.#history.repository.git([
      "blame",
      "--incremental",
      "-w",
      "--no-textconv",
      "--no-ignore-revs-file",
      ...flags,
      ...lines.map((line) => `-L${line},${line}`),
      commit,
      "--",
      path,
    ]);
    return [...listing.matchAll(/^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$/gm)].flatMap(
      ([, hash = "", first, length]) =>
        Array.from({ length: Number(length) }, (_, index): [number, string] => [Number(first) + index, hash]),
    );
  }

  readonly #listedAsCosmetic = once(async () => {
    const { repository, commits } = this.#history;
    const listed = (await repository.read(repository.head, ".git-blame-ignore-revs")) ?? "";
    return (listed.match(/^[0-9a-f]{40,64}/gm) ?? []).filter((hash) => commits.has(hash));
  });
}

export function daysBetween(earlier: Change, later: Change): number {
  return Math.round((Date.parse(later.date) - Date.parse(earlier.date)) / 86_400_000);
}
