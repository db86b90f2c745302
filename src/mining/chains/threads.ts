import { type Change, isSweeping, mayChangeSourceAndTests } from "../history/changes.ts";
import type { Repository } from "../history/repository.ts";
import { buildsOn, type TouchedSymbols, touchedSymbolsOf } from "./touched-symbols.ts";

/** Changes that lie further apart than this many seldom apply on one base. */
const WINDOW = 40;
/** More than a chain has steps, since about half will not validate. */
const LONGEST = 22;
/** Such work seldom makes a test pass, and would tie unrelated changes together. */
const CHORE =
  /^\W*(bump|upgrade|refactor|chore|style|ci|docs?|merge|release)\b|^\W*(update|fix|add|apply)\w* (\S+ ){0,2}(dependenc|lint|typo|formatting|warnings|type (annotation|hint))/i;

/** Runs of changes, each oldest first, in which every one builds on an earlier one. No change is in two. */
export async function* threadsOf(
  repository: Repository,
  newestFirst: Change[],
): AsyncIterable<TouchedSymbols[]> {
  const eligible = newestFirst.filter(
    (change) => mayChangeSourceAndTests(change) && !isSweeping(change) && !CHORE.test(change.subject),
  );
  for (let start = 0; start < eligible.length; start += WINDOW) {
    const window = await touchedSymbolsOf(repository, eligible.slice(start, start + WINDOW).reverse());
    let free = window.filter(({ hasTests }) => hasTests);
    for (let thread = longestIn(free); thread.length >= 2; thread = longestIn(free)) {
      yield thread;
      free = free.filter((one) => !thread.includes(one));
    }
  }
}

export function longestIn(touched: TouchedSymbols[]): TouchedSymbols[] {
  const threads = touched.map((first, index) => {
    const thread = [first];
    for (const next of touched.slice(index + 1))
      if (thread.some((earlier) => buildsOn(next, earlier))) thread.push(next);
    return thread.slice(0, LONGEST);
  });
  // Among equals the newest wins, since its toolchain is the likeliest to be installed.
  return threads.reverse().sort((a, b) => b.length - a.length)[0] ?? [];
}
