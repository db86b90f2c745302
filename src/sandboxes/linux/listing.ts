import type { ListedFile } from "../../core/files.ts";
import { decodeName, encodeName } from "../../lib/text/file-names.ts";

/** The `find` action whose output `parseListing` reads. */
export const PRINT_LISTING = ["-ignore_readdir_race", "-printf", "%y %m %U %G %s %T@ %C@ %i %b\\0%p\\0%l\\0"];

/** Limits `find` to what is directly in each folder. */
export const CHILDREN_ONLY = ["-mindepth", "1", "-maxdepth", "1"];

export const BLOCK_BYTES = 512;

const KINDS: Record<string, ListedFile["kind"]> = { d: "directory", l: "symlink", f: "file" };

/** One entry of `find`'s output. */
export interface Found {
  file: ListedFile;
  /** Its attributes, times and inode. Whatever is done to the entry changes this. */
  status: string;
  changedAtSec: number;
}

/** Parses listings of one tree. An entry that is as it was is the same object, which costs little to read or compare. */
export class ListingParser {
  readonly #adapt: (file: ListedFile) => ListedFile;
  #last = new Map<string, Found>();

  constructor(adapt: (file: ListedFile) => ListedFile = (file) => file) {
    this.#adapt = adapt;
  }

  parse(output: Buffer): Found[] {
    const text = output.toString("latin1");
    const entries = new Map<string, Found>();
    const endOfField = (from: number): number => text.indexOf("\0", from) + 1 || Number.POSITIVE_INFINITY;
    const endOfRecord = (from: number): number => endOfField(endOfField(endOfField(from)));
    for (let from = 0, to = endOfRecord(0); to <= text.length; [from, to] = [to, endOfRecord(to)]) {
      const record = text.slice(from, to);
      // Decoded apart, since a slice would keep all of this listing in memory.
      const found = this.#last.get(record) ?? this.#parseRecord(output.toString("latin1", from, to));
      if (found) entries.set(record, found);
    }
    this.#last = entries;
    return [...entries.values()];
  }

  #parseRecord(record: string): Found | undefined {
    const [status = "", path = "", target = ""] = record.split("\0").map(decodeName);
    const [type = "", mode = "", uid, gid, size = "", mtime = "", ctime = "", inode = "", blocks] =
      status.split(" ");
    const kind = KINDS[type];
    if (!kind || !isPortable(path)) return undefined;
    const access = { mode: Number.parseInt(mode, 8), uid: Number(uid), gid: Number(gid) };
    const file = toListed(path, kind, target, {
      ...access,
      size,
      mtime,
      ctime,
      inode,
      blocks: Number(blocks),
    });
    return { file: this.#adapt(file), status, changedAtSec: Number(ctime) };
  }
}

export function parseListing(output: Buffer, parser = new ListingParser()): ListedFile[] {
  return parser.parse(output).map(({ file }) => file);
}

/** Its times are seconds with ten decimals, as `find` prints them. */
type Status = Record<"mode" | "uid" | "gid" | "blocks", number> &
  Record<"size" | "mtime" | "ctime" | "inode", string>;

export function toListed(path: string, kind: ListedFile["kind"], target: string, status: Status): ListedFile {
  const { mode, uid, gid, size, mtime, ctime, inode, blocks } = status;
  const common = { path, mode, uid, gid, mtimeMs: Number(mtime) * 1000 };
  if (kind !== "file") return kind === "symlink" ? { ...common, kind, target } : { ...common, kind };
  return {
    ...common,
    kind,
    size: Number(size),
    diskBytes: blocks * BLOCK_BYTES,
    stamp: `${size} ${mtime} ${ctime} ${inode}`,
  };
}

export const LONGEST_PATH = 3500;

/** A path near the kernel's limit could not be written back. */
export function isPortable(path: string): boolean {
  return Buffer.byteLength(path) <= LONGEST_PATH;
}

/** Paths as `xargs -0` and `tar --null` read them. */
export function nulSeparated(paths: string[]): Buffer {
  return encodeName(paths.map((path) => `${path}\0`).join(""));
}

/** A command that runs `find PATH... ACTION...` on any number of paths from its input, skipping missing ones. */
export function findEach(program: (name: "xargs" | "sh" | "find") => string[], action: string[]): string[] {
  const quoted = (words: string[]): string => words.map((word) => `'${word}'`).join(" ");
  const script = `${quoted(program("find"))} "$@" ${quoted(action)} 2>/dev/null; [ $? -le 1 ]`;
  return [...program("xargs"), "-0", "-r", ...program("sh"), "-c", script, "sh"];
}

/** An owner as the sandbox knows it. What bubblewrap itself has made there counts as root's. */
export function idInside(id: number, idOffset = 0): number {
  return Math.max(0, id - idOffset);
}
