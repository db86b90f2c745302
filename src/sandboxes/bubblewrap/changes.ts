import { posix } from "node:path";
import { isWithin, type ListedFile } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Changes } from "../../core/sandbox.ts";
import { attempt, outputOf } from "../../machine/programs.ts";
import { compareListings } from "../compare.ts";
import { findEach, nulSeparated, PRINT_LISTING, parseListing } from "../linux/listing.ts";
import { systemProgram } from "../linux/toolbox.ts";

/** Lists host folders, as whoever `prefix` makes it. */
export async function find(prefix: string[], paths: string[], options: string[] = []): Promise<ListedFile[]> {
  const argv = [
    ...prefix,
    ...findEach((name) => [systemProgram(name)], [...options, "-ignore_readdir_race", ...PRINT_LISTING]),
  ];
  const finished = await attempt(argv, { stdin: nulSeparated(paths), env: { LC_ALL: "C" } });
  if (finished.code !== 0) outputOf(finished, "list the sandbox's files");
  return parseListing(finished.stdout);
}

/** The files below a host folder, named as they are in a sandbox that has it at `place`. */
export function relocate(files: ListedFile[], folder: string, place: string): ListedFile[] {
  return files
    .filter(({ path }) => isWithin(path, folder))
    .map((file) => ({ ...file, path: posix.join(place, `.${file.path.slice(folder.length)}`) }))
    .filter(({ path }) => path !== "/");
}

export interface Layout {
  /** The root as the sandbox sees it. */
  merged: string;
  /** The overlay's writable layer, or the copy. */
  upper: string;
  logs: string;
  layers: string[];
}

/** Reads only the writable layer and the folders that it touches, so the cost follows the change. */
export async function overlayChanges(
  prefix: string[],
  { merged, upper, logs, layers }: Layout,
): Promise<Changes> {
  const written = await find(prefix, [upper, logs]);
  const files = relocate(written, upper, "/");
  const folders = ["/", ...files.filter(({ kind }) => kind === "directory").map(({ path }) => path)];
  const places = [merged, ...layers].flatMap((root) => folders.map((folder) => root + folder));
  const children = await find(prefix, places, ["-mindepth", "1", "-maxdepth", "1"]);

  // Comparing both sides also finds a folder that was removed and made anew, which leaves no whiteouts.
  const present = new Set(relocate(children, merged, "/").map(({ path }) => path));
  const inBase = new Set(layers.flatMap((layer) => reachable(relocate(children, layer, "/"))));
  return {
    files: [...files, ...relocate(written, logs, PATHS.logs)],
    replaced: files.map(({ path }) => path).filter((path) => inBase.has(path)),
    deleted: [...inBase].filter((path) => !present.has(path)),
  };
}

/** Drops what `find` reached through a link in the layer. */
function reachable(files: ListedFile[]): string[] {
  const folders = new Set(["/"]);
  return files.flatMap(({ path, kind }) => {
    if (!folders.has(posix.dirname(path))) return [];
    if (kind === "directory") folders.add(path);
    return [path];
  });
}

/** Without an overlay, the whole copy is compared with how it began. */
export async function copyChanges(
  prefix: string[],
  { upper, logs }: Layout,
  initial: ListedFile[],
): Promise<Changes> {
  const written = await find(prefix, [upper, logs]);
  const changes = compareListings(initial, relocate(written, upper, "/"));
  return { ...changes, files: [...changes.files, ...relocate(written, logs, PATHS.logs)] };
}
