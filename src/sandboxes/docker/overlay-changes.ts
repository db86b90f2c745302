import { isUnder } from "../../core/files.ts";
import type { Changes } from "../../core/sandbox.ts";
import { once } from "../../lib/memo.ts";
import type { BaseFolders } from "../linux/base-folders.ts";
import { type Found, ListingParser, PRINT_LISTING } from "../linux/listing.ts";
import type { LinuxShell } from "../linux/shell.ts";

/**
 * Finds a container's changes from inside, at a cost that follows the change, where `docker diff` walks the whole image.
 * An overlay copies up every folder above what is written, which gives those folders a new ctime. So `find` enters no
 * older folder, and what it finds is compared with the image's own. Resolves to `undefined` where that does not hold.
 */
export function overlayChanges(
  shell: LinuxShell,
  image: BaseFolders<Found>,
  createdAt: Date,
): () => Promise<Changes | undefined> {
  const parser = new ListingParser();
  const mounts = once(async () => parseMounts(await shell.mountTable()), "forget failures");
  // The kernel stamps files by a coarser clock than the engine's.
  const sinceSec = Math.floor(createdAt.getTime() / 1000) - 1;
  const walk = ["-xdev", ...PRINT_LISTING, "!", "-newerct", `@${sinceSec}`, "!", "-path", "/", "-prune"];
  return async () => {
    const { rootType, points } = await mounts();
    if (rootType !== "overlay") return undefined;
    const isOnRoot = ({ file }: Found): boolean => file.path !== "/" && !isUnder(file.path, points);
    const shown = parser.parse(await shell.find(["/"], walk)).filter(isOnRoot);
    const isEntered = ({ file, changedAtSec }: Found): boolean =>
      file.kind === "directory" && changedAtSec > sinceSec;
    const original = (await image.childrenOf(["/", ...shown.filter(isEntered).map(pathOf)])).filter(isOnRoot);
    const statusInImage = new Map(original.map((entry) => [pathOf(entry), entry.status]));
    const changed = shown.filter((entry) => statusInImage.get(pathOf(entry)) !== entry.status);
    // A folder that changed and looks old was moved with its parent, or the clock was set back.
    if (changed.some((entry) => entry.file.kind === "directory" && !isEntered(entry))) return undefined;
    const present = new Set(shown.map(pathOf));
    return {
      files: changed.map(({ file }) => file),
      replaced: changed.map(pathOf).filter((path) => statusInImage.has(path)),
      deleted: [...statusInImage.keys()].filter((path) => !present.has(path)),
    };
  };
}

function pathOf({ file }: Found): string {
  return file.path;
}

/** The type of the root's file system, and the other mount points. */
function parseMounts(table: string): { rootType: string | undefined; points: Set<string> } {
  const unescaped = (text: string): string =>
    text.replace(/\\(\d{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
  const types = new Map(
    [...table.matchAll(/^(?:\S+ ){4}(\S+) .* - (\S+)/gm)].map(([, point = "", type]) => [
      unescaped(point),
      type,
    ]),
  );
  return { rootType: types.get("/"), points: new Set([...types.keys()].filter((point) => point !== "/")) };
}
