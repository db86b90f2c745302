import { type DiffLine, linesOfHunk, parseDiff } from "../../lib/parse/diff.ts";
import type { Act } from "./activity.ts";
import type { Edit } from "./edits.ts";
import { baseName } from "./shell.ts";

/** What the agent did to one file. */
export interface FileChange {
  path: string;
  status: "added" | "changed" | "deleted";
  hunks: DiffLine[][];
}

/** The turn's diff, or without one what its edits tell. */
export function changesOf(diff: string | null, acts: Act[]): FileChange[] {
  return hasDiff(diff) ? changesByDiff(diff) : changesByEdits(editsOf(acts));
}

export function editsOf(acts: Act[]): Edit[] {
  return acts.filter(({ edits }) => edits.length > 0).flatMap(({ edits }) => edits);
}

export function hasDiff(diff: string | null): diff is string {
  return diff !== null && !diff.startsWith("# There is no diff");
}

export function linesOf({ hunks }: FileChange, sign: DiffLine["sign"]): string[] {
  const lines: string[] = [];
  for (const hunk of hunks) for (const line of hunk) if (line.sign === sign) lines.push(line.text);
  return lines;
}

/**
 * The last act that edited a file. Only base names are compared, since a command names the file relative to any
 * folder.
 */
export function lastEditOf(path: string, acts: Act[]): Act | undefined {
  return acts.findLast(({ edits }) =>
    edits.some((edit) => edit.path && baseName(edit.path) === baseName(path)),
  );
}

/** No rule has anything to find in generated or minified text. */
const LONGEST_LINE = 500;

function changesByDiff(diff: string): FileChange[] {
  const shorten = ({ sign, text }: DiffLine): DiffLine => ({ sign, text: text.slice(0, LONGEST_LINE) });
  return parseDiff(diff).flatMap(({ paths, status, hunks }) =>
    paths
      .slice(-1)
      .map((path) => ({ path, status, hunks: hunks.map((hunk) => linesOfHunk(hunk).map(shorten)) })),
  );
}

function changesByEdits(edits: Edit[]): FileChange[] {
  const changes = new Map<string, FileChange>();
  for (const { path, how, before, after } of edits) {
    if (path === null) continue;
    const name = baseName(path);
    const change = changes.get(name) ?? { path, status: how === "written" ? "added" : "changed", hunks: [] };
    changes.set(name, change);
    if (how !== "deleted") change.hunks.push(hunkBetween(before, after));
    else if (change.status === "added") changes.delete(name);
    else change.status = "deleted";
  }
  return [...changes.values()];
}

function hunkBetween(before: string, after: string): DiffLine[] {
  const [old = [], current = []] = [before, after].map((side) =>
    side ? side.split("\n").map((line) => line.slice(0, LONGEST_LINE)) : [],
  );
  const [inOld, inCurrent] = [new Set(old), new Set(current)];
  return [
    ...old.filter((text) => !inCurrent.has(text)).map((text): DiffLine => ({ sign: "-", text })),
    ...current.map((text): DiffLine => ({ sign: inOld.has(text) ? " " : "+", text })),
  ];
}

const TEST_DEFINITION =
  /^\s*(?:(?:async )?def (test\w*)|func (Test\w+)|[xf]?(?:it|test|specify)(?:\.\w+)?[( ]\s*["'`](.+?)["'`]|(?:public |async |pub )*(?:void|fn|fun|function) ((?:test|should)\w*)|TEST\w*\((.+?)\)|@test ["'](.+?)["']|(@Test\b|#\[(?:\w+::)?test\]|\[(?:Fact|Test)\]))/;

/** The name of the test that a line begins, or the mark that it bears where the name follows. */
export function testNamedIn(line: string): string | undefined {
  return TEST_DEFINITION.exec(line)?.slice(1).find(Boolean);
}
