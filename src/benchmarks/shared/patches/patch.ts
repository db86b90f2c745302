import { unescapePython } from "../../../lib/parse/dataset/literal.ts";

export interface PatchedFile {
  /** Two, where it is renamed. */
  paths: string[];
  isNew: boolean;
  added: string[];
}

/** The files of a unified diff, with the lines that it adds to each. It takes what it can from a damaged one. */
export function patchedFiles(patch: string): PatchedFile[] {
  const files: PatchedFile[] = [];
  const lines = patch.split("\n");
  let isInHeader = false;
  for (const [index, line] of lines.entries()) {
    const startsBareDiff = !isInHeader && line.startsWith("--- ") && lines[index + 1]?.startsWith("+++ ");
    if (line.startsWith("diff --git ") || startsBareDiff) {
      files.push({ paths: [], isNew: false, added: [] });
      isInHeader = true;
    }
    const file = files.at(-1);
    if (!file) continue;
    if (line.startsWith("@@")) isInHeader = false;
    if (!isInHeader) {
      if (line.startsWith("+")) file.added.push(line.slice(1));
      continue;
    }
    file.isNew ||= /^(new file mode|--- \/dev\/null)/.test(line);
    const path = pathIn(line.replace(/\r$/, ""));
    if (path && !file.paths.includes(path)) file.paths.push(path);
  }
  return files;
}

export function patchedPaths(patch: string): string[] {
  return [...new Set(patchedFiles(patch).flatMap(({ paths }) => paths))];
}

/** The first line of a header is read only where both its names are one, since a name may hold spaces. */
function pathIn(line: string): string | undefined {
  const [, quote, path] =
    /^diff --git ("?)\w\/(.+)\1 \1\w\/\2\1$/.exec(line) ??
    /^(?:---|\+\+\+) (?!\/dev\/null)("?)[^/]*\/([^\t]+?)\1(?:\t.*)?$/.exec(line) ??
    /^(?:rename from|rename to|copy to) ("?)(.+?)\1$/.exec(line) ??
    [];
  // Git quotes the bytes of a name.
  return quote && path ? Buffer.from(unescapePython(path), "latin1").toString() : path;
}
