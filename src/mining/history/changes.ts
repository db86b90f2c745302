import { type Role, roleOf } from "../../lib/text/file-roles.ts";
import { type Commit, pullRequestOf } from "./commits.ts";
import { mayHoldTests, splitInlineTests } from "./inline-tests.ts";
import { type MergedChange, rebasedTogether } from "./merged-changes.ts";
import type { Repository } from "./repository.ts";

/** A renamed file is one deleted and one added. */
export interface ChangedFile {
  path: string;
  status: "added" | "modified" | "deleted";
  role: Role;
}

/** One piece of work as it landed: a commit, a squash, a merged branch or a rebased one. */
export interface Change {
  head: string;
  base: string;
  /** The head, and every other commit that came with it. */
  commits: string[];
  /** When it landed, in ISO 8601. */
  date: string;
  subject: string;
  /** All that its authors wrote, a branch's messages included, without the text that git and forges add. */
  message: string;
  pullRequest: number | null;
  files: ChangedFile[];
}

export function pathsOf(change: Change, ...roles: Role[]): string[] {
  return change.files.filter((file) => roles.includes(file.role)).map((file) => file.path);
}

export function touches(change: Change, role: Role): boolean {
  return change.files.some((file) => file.role === role);
}

/** As far as the names of its files tell. */
export function mayChangeSourceAndTests(change: Change): boolean {
  return (
    touches(change, "source") && (touches(change, "test") || pathsOf(change, "source").some(mayHoldTests))
  );
}

/** A change to more source files than this reformats, renames or annotates. It seldom decides behaviour. */
const SWEEPING = 25;

export function isSweeping(change: Change): boolean {
  return pathsOf(change, "source").length > SWEEPING;
}

/** The test files that a change touches, and the source files whose own tests it adds to or alters. */
export async function filesWithChangedTests(repository: Repository, change: Change): Promise<string[]> {
  const paths = pathsOf(change, "test");
  for (const path of pathsOf(change, "source").filter(mayHoldTests)) {
    const testsAt = async (commit: string): Promise<string> =>
      splitInlineTests(path, (await repository.read(commit, path)) ?? "").tests.trim();
    const after = await testsAt(change.head);
    if (after && after !== (await testsAt(change.base))) paths.push(path);
  }
  return paths;
}

/**
 * The changes that these merges and commits made, in order. A root commit gives none, and nor does one that changes
 * nothing.
 */
export async function changesOf(repository: Repository, all: MergedChange[]): Promise<Change[]> {
  const mergedChanges = all.filter(([head]) => head.parents.length > 0);
  const single = await withFiles(repository, mergedChanges.map(describe));
  const groups = joinRebased(mergedChanges, single);
  const joined = groups.filter((group) => group.length > 1).map(joinChanges);
  const byHead = new Map([...single, ...(await withFiles(repository, joined))].map((one) => [one.head, one]));
  return groups
    .flatMap((group) => byHead.get(group.at(-1)?.head ?? "") ?? [])
    .filter(({ files }) => files.length > 0);
}

type Described = Omit<Change, "files">;

function describe([head, ...brought]: MergedChange): Described {
  const written = brought.filter((commit) => commit.parents.length === 1).reverse();
  const parts = [ownWords(head), ...written.map(ownWords)].filter(Boolean);
  // A merge's body is often the title that its only commit has too.
  const title = parts[0]?.toLowerCase().replace(/ \(#\d+\)$/, "") ?? "";
  const message = parts.slice(parts[1]?.toLowerCase().startsWith(title) ? 1 : 0).join("\n\n") || head.message;
  return {
    head: head.hash,
    base: head.parents[0] ?? "",
    commits: [head, ...brought].map((commit) => commit.hash),
    date: new Date(head.committedAt * 1000).toISOString(),
    subject: (parts[0] ?? message).split("\n", 1)[0] ?? "",
    message,
    pullRequest: pullRequestOf(head),
  };
}

const MERGE_SUBJECT = /^Merge (pull request|branch|remote|tag|commit|[0-9a-f]{7,})\b.*/;

function ownWords({ parents, message }: Commit): string {
  if (parents.length < 2) return message;
  return message
    .replace(MERGE_SUBJECT, "")
    .replace(/^(See merge request .*|#? ?Conflicts:(\n#?\t.*|\n)*)$/gm, "")
    .trim();
}

const LONGEST_REBASED = 10;

/** A rebased branch leaves no mark of its bounds, so only commits that lack source or tests are joined. */
function joinRebased(mergedChanges: MergedChange[], changes: Change[]): Change[][] {
  const isWhole = (group: Change[]): boolean =>
    (["source", "test"] as const).every((role) => group.some((change) => touches(change, role)));
  const groups: Change[][] = [];
  changes.forEach((change, index) => {
    const [open, earlier, merged] = [groups.at(-1), mergedChanges[index - 1], mergedChanges[index]];
    const continues = open && earlier && merged && rebasedTogether(earlier, merged);
    if (continues && !isWhole(open) && !isWhole([change])) open.push(change);
    else groups.push([change]);
  });
  return groups.flatMap((group) =>
    isWhole(group) && group.length <= LONGEST_REBASED ? [group] : group.map((change) => [change]),
  );
}

function joinChanges(group: Change[]): Described {
  const last = group.reduce((_, later) => later);
  return {
    ...last,
    base: group[0]?.base ?? last.base,
    commits: group.map((change) => change.head).reverse(),
    subject: (group.find((change) => touches(change, "source")) ?? last).subject,
    message: group.map((change) => change.message).join("\n\n"),
  };
}

const STATUSES: Record<string, ChangedFile["status"]> = { A: "added", D: "deleted" };

/** One git process compares them all, which is what keeps a long history quick. */
async function withFiles(repository: Repository, described: Described[]): Promise<Change[]> {
  const listing = await repository.git(
    ["diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames"],
    described.map(({ head, base }) => `${head} ${base}\n`).join(""),
  );
  const filesByHead = new Map<string, ChangedFile[]>();
  const roles = new Map<string, Role>();
  const fields = listing.split("\0").values();
  let files: ChangedFile[] = [];
  for (const field of fields) {
    if (field.startsWith(":")) {
      const path = fields.next().value ?? "";
      const role = roles.get(path) ?? roleOf(path);
      roles.set(path, role);
      files.push({ path, status: STATUSES[field.slice(-1)] ?? "modified", role });
    } else {
      files = [];
      filesByHead.set(field, files);
    }
  }
  return described.map((change) => ({ ...change, files: filesByHead.get(change.head) ?? [] }));
}
