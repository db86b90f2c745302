import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { join, posix } from "node:path";
import type { ListedFile } from "../../core/files.ts";

/** A path below `root` and all that is below it, named from `root`. */
export function listBelow(root: string, path: string): ListedFile[] {
  const place = join(root, path);
  try {
    const stats = lstatSync(place);
    const common = { path, mode: stats.mode & 0o7777, uid: 0, gid: 0, mtimeMs: stats.mtimeMs };
    if (stats.isSymbolicLink()) return [{ ...common, kind: "symlink", target: readlinkSync(place) }];
    if (stats.isFile())
      return [
        {
          ...common,
          kind: "file",
          size: stats.size,
          stamp: [stats.size, stats.mtimeMs, stats.ctimeMs, stats.ino].join(" "),
        },
      ];
    if (!stats.isDirectory()) return [];
    return [
      { ...common, kind: "directory" },
      ...readdirSync(place).flatMap((name) => listBelow(root, posix.join(path, name))),
    ];
  } catch {
    // Missing, or removed by a live process as it was listed.
    return [];
  }
}
