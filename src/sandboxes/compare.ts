import { posix } from "node:path";
import type { ListedFile } from "../core/files.ts";
import type { Changes } from "../core/sandbox.ts";

export function compareListings(before: ListedFile[], now: ListedFile[]): Changes {
  const earlier = new Map(before.map((file) => [file.path, stateOf(file)]));
  const kinds = new Map(now.map(({ path, kind }) => [path, kind]));
  const files = now.filter((file) => earlier.get(file.path) !== stateOf(file));
  const hasFolder = (path: string): boolean =>
    posix.dirname(path) === "/" || kinds.get(posix.dirname(path)) === "directory";
  return {
    files,
    replaced: files.map(({ path }) => path).filter((path) => earlier.has(path)),
    deleted: [...earlier.keys()].filter((path) => !kinds.has(path) && hasFolder(path)),
  };
}

/** The disk may allot a file's blocks some time after it was written. */
function stateOf(file: ListedFile): string {
  return JSON.stringify({ ...file, diskBytes: undefined });
}
