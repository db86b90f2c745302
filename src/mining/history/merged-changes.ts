import { type Commit, type Graph, pullRequestOf } from "./commits.ts";

/** What arrived on a branch in one go: a commit, or a merge with the commits that it brought. Newest first. */
export type MergedChange = [head: Commit, ...brought: Commit[]];

/** More commits than anyone reviews as one change. */
const LONGEST_TOPIC = 40;
const PULL = /^Merge (branch '[^']+' of |remote[- ](tracking )?branch '[^/']+\/(main|master|trunk|develop)')/;

/**
 * The merged changes on the way to each tip, oldest first. A topic branch is one change. A merge of a whole line of
 * work, such as a release branch or a `git pull`, is replaced by the changes on that line.
 */
export function mergedChangesOf(graph: Graph, tips: string[]): MergedChange[] {
  const mergedChanges: MergedChange[] = [];
  const seen = new Set<string>();
  const unseen = (hash: string | undefined): Commit | undefined =>
    hash === undefined || seen.has(hash) ? undefined : graph.get(hash);

  function broughtBy(merge: Commit): Commit[] {
    const reached = new Set([merge]);
    for (const { parents } of reached)
      for (const parent of parents.flatMap((hash) => unseen(hash) ?? [])) reached.add(parent);
    return [...reached].slice(1);
  }

  function walk(tip: string): void {
    const line: Commit[] = [];
    for (let commit = unseen(tip); commit; commit = unseen(commit.parents[0])) line.push(commit);
    for (const commit of line.reverse()) {
      const brought = broughtBy(commit);
      seen.add(commit.hash);
      if (joinsLines(commit, brought)) {
        commit.parents.forEach(walk);
        continue;
      }
      for (const { hash } of brought) seen.add(hash);
      mergedChanges.push([commit, ...brought]);
    }
  }

  tips.forEach(walk);
  return mergedChanges;
}

function joinsLines(merge: Commit, brought: Commit[]): boolean {
  if (merge.parents.length < 2) return false;
  if (merge.parents.length > 2 || brought.length > LONGEST_TOPIC || PULL.test(merge.subject)) return true;
  const own = pullRequestOf(merge);
  const others = brought.filter((commit) => ![null, own].includes(pullRequestOf(commit)));
  // Inside a pull request, one subject that ends in a number is as likely to name an issue.
  return new Set(others.map(pullRequestOf)).size > (own === null ? 0 : 1);
}

/** Whether one rebase wrote both commits, the second on the first. */
export function rebasedTogether([first, ...brought]: MergedChange, [second]: MergedChange): boolean {
  const rewritten = (commit: Commit): boolean =>
    commit.parents.length === 1 && commit.committedAt > commit.authoredAt && pullRequestOf(commit) === null;
  return (
    brought.length === 0 &&
    second.parents[0] === first.hash &&
    rewritten(first) &&
    rewritten(second) &&
    first.author === second.author &&
    Math.abs(second.committedAt - first.committedAt) <= 2
  );
}
