import { isUnder, isWithin } from "../../core/files.ts";
import { PATHS, PRIVATE_PATHS } from "../../core/paths.ts";
import type { Changes } from "../../core/sandbox.ts";
import { runToEnd } from "../../lib/os/programs.ts";
import type { BaseFolders } from "../linux/base-folders.ts";
import { type Found, isPortable, LONGEST_PATH, PRINT_LISTING, parseListing } from "../linux/listing.ts";
import { LinuxShell } from "../linux/shell.ts";
import { TOOLBOX, tool } from "../linux/toolbox.ts";
import type { Main } from "./container.ts";
import type { Engine } from "./engine.ts";
import { overlayChanges } from "./overlay-changes.ts";

const NOT_THE_AGENTS = [
  TOOLBOX,
  PATHS.agentFiles,
  "/dev",
  "/proc",
  "/sys",
  "/etc/hosts",
  "/etc/hostname",
  "/etc/mtab",
  "/etc/resolv.conf",
  "/.dockerenv",
  "/run/.containerenv",
];

/** Gives the function that lists a container's changes to its image. */
export function containerChanges(
  engine: Engine,
  main: Main,
  image: BaseFolders<Found>,
): () => Promise<Changes> {
  const { handle, volumes, createdAt } = main;
  const shell = new LinuxShell(handle);
  const skipped = new Set([...NOT_THE_AGENTS, ...PRIVATE_PATHS, ...volumes]);
  const counts = (path: string): boolean => isPortable(path) && !isUnder(path, skipped);
  const outermost = volumes.filter(
    (volume) => !volumes.some((other) => other !== volume && isWithin(volume, other)),
  );
  const fromInside = overlayChanges(shell, image, createdAt);
  return async () => {
    const [layer, inVolumes] = await Promise.all([
      fromInside().then((found) => found ?? askEngine(engine, main, counts)),
      shell.list(outermost),
    ]);
    return {
      files: [...layer.files.filter(({ path }) => counts(path)), ...inVolumes],
      replaced: layer.replaced.filter(counts),
      // A volume is listed whole, and so takes the place of all that the image has there.
      deleted: [
        ...layer.deleted.filter(counts),
        ...outermost.filter((volume) => !isWithin(volume, PATHS.logs)),
      ],
    };
  };
}

/** For storage drivers that are no overlay, such as vfs, btrfs and zfs. */
async function askEngine(
  engine: Engine,
  { name, handle, startedAt }: Main,
  counts: (path: string) => boolean,
): Promise<Changes> {
  const diff = (): Promise<string> => engine.run("list the container's changes", ["diff", name]);
  // The engine gives up at a path beyond the kernel's limit. No snapshot could hold one anyway.
  const prune = tool("find", "/", "-xdev", "-path", `${"?".repeat(LONGEST_PATH)}?*`, "-delete");
  const report = await diff().catch(async () =>
    runToEnd(handle.enter(prune, { LC_ALL: "C" }), { timeoutSec: 600 }).then(diff),
  );
  const entries = report
    .replace(/\n$/, "")
    .split(/\n(?=[ACD] \/)/)
    .map((line) => ({ kind: line[0], path: line.slice(2) }))
    .filter(({ path }) => path && counts(path))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
  const pathsOf = (kinds: string): string[] =>
    entries.filter(({ kind }) => kind && kinds.includes(kind)).map(({ path }) => path);
  // Podman reports a folder that was removed and made anew as deleted.
  const shell = new LinuxShell(handle);
  const files = await shell.stat(pathsOf("ACD"));
  // The engine garbles a name that is not UTF-8, and misses an edit that keeps a file's size and time.
  const since = ["-xdev", "-newerct", `@${startedAt.getTime() / 1000}`, ...PRINT_LISTING];
  const reported = new Set(files.map(({ path }) => path));
  const missed = parseListing(await shell.find(["/"], since)).filter(
    ({ path }) => path !== "/" && counts(path) && !reported.has(path),
  );
  return {
    files: [...files, ...missed].sort((a, b) => (a.path < b.path ? -1 : 1)),
    replaced: [...pathsOf("C"), ...missed.map(({ path }) => path)],
    deleted: pathsOf("D"),
  };
}
