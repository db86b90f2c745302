// The one reader of unified diffs. The pages use it too, so it needs nothing from Node.

export interface FileDiff {
  /** Each name that the header gives: two if the file is renamed, and none for text that stands before the first file. */
  paths: string[];
  status: "added" | "changed" | "deleted";
  /** The text before the first hunk. With `hunks` and `binary` it makes up the file's part of the diff exactly. */
  header: string;
  /** The text of each hunk, from its `@@` line on. */
  hunks: string[];
  /** The text from `GIT binary patch` on, or nothing. */
  binary: string;
}

export interface DiffLine {
  sign: "+" | "-" | " ";
  text: string;
}

/** Makes text of the bytes that git wrote as octal escapes in a name. They are given as Latin-1. */
type DecodeBytes = (latin1: string) => string;

/** Splits a diff into files and hunks. Agents write diffs too, so it takes what it can from a damaged one. */
export function parseDiff(diff: string, decodeBytes: DecodeBytes = decodeUtf8): FileDiff[] {
  const files: FileDiff[] = [];
  const lines = diff.match(/[^\n]*\n|[^\n]+/g) ?? [];
  let left = NO_LINES;
  for (const [index, line] of lines.entries()) {
    let file = files.at(-1);
    const isInHeader = file?.header.startsWith("diff --git ") && file.hunks.length === 0 && !file.binary;
    if (!file || line.startsWith("diff --git ") || (!isInHeader && startsBareFile(lines, index, left))) {
      file = { paths: [], status: "changed", header: "", hunks: [], binary: "" };
      files.push(file);
      left = NO_LINES;
    }
    if (file.binary || line.startsWith("GIT binary patch")) file.binary += line;
    else if (line.startsWith("@@")) {
      file.hunks.push(line);
      left = rangesOf(line);
    } else if (file.hunks.length > 0) {
      file.hunks[file.hunks.length - 1] += line;
      if (line[0] !== "\\")
        left = { old: left.old - Number(line[0] !== "+"), new: left.new - Number(line[0] !== "-") };
    } else readHeaderLine(file, line, decodeBytes);
  }
  return files;
}

/** The lines of a hunk, without their line ends. */
export function linesOfHunk(hunk: string): DiffLine[] {
  return hunk
    .split(/\r?\n/)
    .filter((line) => /^[-+ ]/.test(line))
    .map((line) => ({ sign: line[0] as DiffLine["sign"], text: line.slice(1) }));
}

export function linesWithSign(hunk: string, wanted: DiffLine["sign"]): string[] {
  return linesOfHunk(hunk).flatMap(({ sign, text }) => (sign === wanted ? text : []));
}

/** The number of a hunk's first line in the old file. For a pure insertion, it is that of the line above. */
export function oldStartOf(hunk: string): number {
  return Number(/^@@ -(\d+)/.exec(hunk)?.[1] ?? 0);
}

/** How many lines of the old and of the new file a hunk has yet to give. */
interface LineCounts {
  old: number;
  new: number;
}

const NO_LINES: LineCounts = { old: 0, new: 0 };

function rangesOf(hunkLine: string): LineCounts {
  const match = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))?/.exec(hunkLine);
  return match ? { old: Number(match[1] ?? 1), new: Number(match[2] ?? 1) } : NO_LINES;
}

/** Outside git, a file starts with `---` and `+++`. A hunk has such lines too, where `-- a` becomes `++ b`. */
function startsBareFile(lines: string[], index: number, left: LineCounts): boolean {
  if (!lines[index]?.startsWith("--- ") || !lines[index + 1]?.startsWith("+++ ")) return false;
  if (left.old <= 0 || left.new <= 0) return true;
  const wouldEndHunk = left.old === 1 && left.new === 1;
  return !wouldEndHunk && Boolean(lines[index + 2]?.startsWith("@@"));
}

function readHeaderLine(file: FileDiff, line: string, decodeBytes: DecodeBytes): void {
  file.header += line;
  if (/^(new file mode|--- \/dev\/null)/.test(line)) file.status = "added";
  if (/^(deleted file mode|\+\+\+ \/dev\/null)/.test(line)) file.status = "deleted";
  const bare = line.replace(/\r?\n$/, "");
  // The first line is read only where both its names are one, since a name may hold spaces.
  const [, quote, name] =
    /^diff --git ("?)\w\/(.+)\1 \1\w\/\2\1$/s.exec(bare) ??
    /^(?:---|\+\+\+) (?!\/dev\/null)("?)[^/]*\/([^\t]+?)\1(?:\t.*)?$/.exec(bare) ??
    /^(?:rename from|rename to|copy to) ("?)(.+?)\1$/s.exec(bare) ??
    [];
  const path = quote && name ? unquote(name, decodeBytes) : name;
  if (path && !file.paths.includes(path)) file.paths.push(path);
}

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

function unquote(name: string, decodeBytes: DecodeBytes): string {
  return name.replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, octals: string | undefined, sign: string) => {
    if (!octals) return ESCAPES[sign] ?? sign;
    const bytes = octals.split("\\").slice(1);
    return decodeBytes(String.fromCharCode(...bytes.map((byte) => Number.parseInt(byte, 8))));
  });
}

function decodeUtf8(latin1: string): string {
  return new TextDecoder().decode(Uint8Array.from(latin1, (byte) => byte.charCodeAt(0)));
}
