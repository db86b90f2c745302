import { posix } from "node:path";
import { isWithin, type ListedFile } from "../../core/files.ts";
import type { Changes } from "../../core/sandbox.ts";
import { outputOf, runUnchecked } from "../../lib/os/programs.ts";
import type { DirectFiles, Named } from "./direct-files.ts";
import { findEach, idInside, nulSeparated, PRINT_LISTING, parseListing } from "./listing.ts";
import { systemProgram } from "./toolbox.ts";
import { ifSupported } from "./unsupported.ts";

/** Lists host folders, as whoever `prefix` makes it. */
export async function find(
  { prefix, idOffset }: Omit<Readers, "direct">,
  paths: string[],
  options: string[] = [],
): Promise<ListedFile[]> {
  const argv = [
    ...prefix,
    ...findEach((name) => [systemProgram(name)], [...options, "-ignore_readdir_race", ...PRINT_LISTING]),
  ];
  const finished = await runUnchecked(argv, { stdin: nulSeparated(paths), env: { LC_ALL: "C" } });
  if (finished.code !== 0) outputOf(finished, "list the sandbox's files");
  return parseListing(finished.stdout).map((file) => ({
    ...file,
    uid: idInside(file.uid, idOffset),
    gid: idInside(file.gid, idOffset),
  }));
}

/** The files below a host folder, named as they are in a sandbox that has it at `place`. */
export function relocate(files: ListedFile[], folder: string, place: string): ListedFile[] {
  return files
    .filter(({ path }) => isWithin(path, folder))
    .map((file) => ({ ...file, path: posix.resolve(place, `.${file.path.slice(folder.length)}`) }))
    .filter(({ path }) => path !== "/");
}

export interface Overlay {
  /** The root as the sandbox sees it. */
  merged: string;
  /** The writable layer. */
  upper: string;
  layers: string[];
}

/** The two ways to read an overlay's folders: at once by this process, and by `find` as whoever `prefix` makes it. */
export interface Readers {
  direct(folder: string): DirectFiles;
  prefix: string[];
  idOffset?: number;
}

/** Reads only the writable layer and the folders that it touches, so the cost follows the change. */
export async function overlayChanges(readers: Readers, { merged, upper, layers }: Overlay): Promise<Changes> {
  const files = await allBelow(readers, upper, "/");
  const folders = ["/", ...files.filter(({ kind }) => kind === "directory").map(({ path }) => path)];
  const childrenIn = async (root: string): Promise<Named[]> => {
    const places = folders.map((folder) => root + folder);
    return (
      (await ifSupported(() => readers.direct(root).children(folders))) ??
      relocate(await find(readers, places, ["-mindepth", "1", "-maxdepth", "1"]), root, "/")
    );
  };

  // Comparing both sides also finds a folder that was removed and made anew, which leaves no whiteouts.
  const [shown = [], ...inLayers] = await Promise.all([merged, ...layers].map(childrenIn));
  const present = new Set(shown.map(({ path }) => path));
  const inBase = new Set(inLayers.flatMap(reachable));
  return {
    files,
    replaced: files.map(({ path }) => path).filter((path) => inBase.has(path)),
    deleted: [...inBase].filter((path) => !present.has(path)),
  };
}

/** What a host folder holds, named as in a sandbox that has it at `place`. */
export async function allBelow(readers: Readers, folder: string, place: string): Promise<ListedFile[]> {
  const small = await ifSupported(() => readers.direct(folder).list(["/"]));
  return small ? relocate(small, "", place) : relocate(await find(readers, [folder]), folder, place);
}

/** Drops what `find` reached through a link in the layer. */
function reachable(files: Named[]): string[] {
  const folders = new Set(["/"]);
  return files.flatMap(({ path, kind }) => {
    if (!folders.has(posix.dirname(path))) return [];
    if (kind === "directory") folders.add(path);
    return [path];
  });
}
