import { InputError } from "../../core/errors.ts";
import { changelogEntryOf } from "../history/changelog.ts";
import { type Change, isSweeping, mayChangeSourceAndTests } from "../history/changes.ts";
import { History } from "../history/history.ts";
import type { MiningContext } from "../kind.ts";
import type { SuspectFinder } from "./suspects.ts";
import { intentOf, isFixEntry } from "./wording.ts";

/** The selected changes that may be fixes with tests, newest first. */
export async function* likelyFixes(
  { repository, changes }: MiningContext,
  suspects: SuspectFinder,
): AsyncIterable<Change> {
  for (const change of changes.filter(couldBeRun)) {
    const isLikely =
      intentOf(change) !== "other" ||
      suspects.inMessage(change).length > 0 ||
      isFixEntry(await changelogEntryOf(repository, change)) ||
      (await suspects.advisoriesOf(change)).length > 0;
    if (isLikely) yield change;
  }
}

export function couldBeRun(change: Change): boolean {
  return mayChangeSourceAndTests(change) && !isSweeping(change);
}

export interface NamedFix {
  /** It reaches the fix, even on another branch. */
  history: History;
  /** All that landed with the commit, which is what is run. */
  change: Change;
  /** The commit itself, which is what is blamed. */
  commit: Change;
}

/** What `--fix` names. */
export async function namedFix(known: History, revision: string): Promise<NamedFix> {
  const { repository } = known;
  const hash = await repository.resolve(revision);
  if (!hash)
    throw new InputError(
      `--fix ${revision}: ${repository.path} has no such commit. Fetch it, or give more of its hash.`,
    );
  const history = known.commits.has(hash) ? known : await History.read(repository, [hash]);
  const landed = history.changeOf(hash);
  const commit = landed?.head === hash ? landed : await history.alone(hash);
  if (!commit)
    throw new InputError(
      `--fix ${revision}: this commit has no parent or changes nothing, so it fixes nothing. Name the fix.`,
    );
  return { history, change: landed ?? commit, commit };
}
