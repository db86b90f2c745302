import { linesWithSign, parseDiff } from "../../../lib/parse/diff.ts";

export interface PatchedFile {
  /** Two, where it is renamed. */
  paths: string[];
  isNew: boolean;
  added: string[];
}

/** The files of a patch, with the lines that it adds to each. */
export function patchedFiles(patch: string): PatchedFile[] {
  return parseDiff(patch)
    .filter(({ paths }) => paths.length > 0)
    .map(({ paths, status, hunks }) => ({
      paths,
      isNew: status === "added",
      added: hunks.flatMap((hunk) => linesWithSign(hunk, "+")),
    }));
}

export function patchedPaths(patch: string): string[] {
  return [...new Set(parseDiff(patch).flatMap(({ paths }) => paths))];
}
