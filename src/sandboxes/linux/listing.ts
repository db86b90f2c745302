import type { ListedFile } from "../../core/files.ts";
import { decodeName, encodeName } from "../../lib/text/file-names.ts";

/** The `find` action whose output `parseListing` reads. */
export const PRINT_LISTING = ["-printf", "%y %m %U %G %s %T@ %C@ %i %b\\0%p\\0%l\\0"];

export const BLOCK_BYTES = 512;

const KINDS: Record<string, ListedFile["kind"]> = { d: "directory", l: "symlink", f: "file" };

export function parseListing(output: Buffer): ListedFile[] {
  const fields = output.toString("latin1").split("\0").map(decodeName);
  const files: ListedFile[] = [];
  for (let at = 0; at + 3 < fields.length; at += 3) {
    const [numbers = "", path = "", target = ""] = fields.slice(at, at + 3);
    const [type = "", mode = "", uid, gid, size = "", mtime = "", ctime = "", inode = "", blocks] =
      numbers.split(" ");
    const kind = KINDS[type];
    const access = { mode: Number.parseInt(mode, 8), uid: Number(uid), gid: Number(gid) };
    if (kind && isPortable(path))
      files.push(
        toListed(path, kind, target, { ...access, size, mtime, ctime, inode, blocks: Number(blocks) }),
      );
  }
  return files;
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

/** Whether a name lost a byte when it was read as UTF-8. */
export function isGarbled(name: string): boolean {
  return name.includes("\uFFFD");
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
