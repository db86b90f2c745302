import { linesWithSign, oldStartOf, parseDiff } from "../../lib/parse/diff.ts";
import { type Change, pathsOf } from "./changes.ts";
import { splitInlineTests } from "./inline-tests.ts";
import type { Repository } from "./repository.ts";

export interface Hunk {
  /** The first removed line's number in the old file; for a pure insertion, that of the line above it. */
  line: number;
  removed: string[];
  added: string[];
}

export interface Edit {
  /** The file's path before and after. The two are the same for an added or deleted file. */
  from: string;
  path: string;
  hunks: Hunk[];
}

type Span = Pick<Change, "base" | "head">;

/** The lines that a change removes from and adds to these files. Renames are followed. */
export async function editsOf(
  repository: Repository,
  { base, head }: Span,
  paths: string[],
): Promise<Edit[]> {
  if (paths.length === 0) return [];
  const wanted = new Set(paths);
  return readEdits(await repository.git([...DIFF, base, head, ...limitTo(wanted)]), wanted);
}

/** The edits to source files of many changes, by each one's head, from one git process. */
export async function sourceEditsOf(repository: Repository, changes: Change[]): Promise<Map<string, Edit[]>> {
  const paths = new Set(changes.flatMap((change) => pathsOf(change, "source")));
  if (paths.size === 0) return new Map();
  const spans = changes.map(({ head, base }) => `${head} ${base}\n`).join("");
  const patches = await repository.git([...DIFF, "--stdin", ...limitTo(paths)], spans);
  const sections = patches.split(/(?<=^|\n)(?=[0-9a-f]{40,64}\n)/);
  return new Map(sections.map((section) => [section.split("\n", 1)[0] ?? "", readEdits(section, paths)]));
}

const DIFF = ["diff-tree", "-r", "-p", "-U0", "-M"];

/** Thousands of paths would not fit a command line. */
function limitTo(paths: Set<string>): string[] {
  return paths.size > 500 ? [] : ["--", ...paths];
}

function readEdits(patch: string, wanted: Set<string>): Edit[] {
  return parseDiff(patch).flatMap(({ paths: [from, path = from], hunks }) =>
    from && path && wanted.has(path) && hunks.length > 0 ? { from, path, hunks: hunks.map(readHunk) } : [],
  );
}

function readHunk(hunk: string): Hunk {
  return { line: oldStartOf(hunk), removed: linesWithSign(hunk, "-"), added: linesWithSign(hunk, "+") };
}

export function addedBy({ hunks }: Edit): string[] {
  return hunks.flatMap((hunk) => hunk.added);
}

/** Blank lines, comments and lone brackets do nothing. */
export function isCode(line: string): boolean {
  return /\w/.test(line) && !/^\s*(\/\/|\/\*|\*(\s|\/|$)|#(\s|$|:)|<!--)/.test(line);
}

/** A source file before and after a change, whole and without its own tests. */
export async function versionsOf(
  repository: Repository,
  { base, head }: Span,
  edit: Edit,
): Promise<Record<"before" | "after", { text: string; code: string }>> {
  const [before = "", after = ""] = await Promise.all([
    repository.read(base, edit.from),
    repository.read(head, edit.path),
  ]);
  const version = (path: string, text: string) => ({ text, code: splitInlineTests(path, text).code });
  return { before: version(edit.from, before), after: version(edit.path, after) };
}
