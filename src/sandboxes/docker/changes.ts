import { isWithin } from "../../core/files.ts";
import { PATHS, PRIVATE_PATHS } from "../../core/paths.ts";
import type { Changes } from "../../core/sandbox.ts";
import { runToEnd } from "../../lib/os/programs.ts";
import { hasEscapes } from "../../lib/text/file-names.ts";
import { isGarbled, isPortable, LONGEST_PATH } from "../linux/listing.ts";
import { LinuxShell } from "../linux/shell.ts";
import { TOOLBOX, tool } from "../linux/toolbox.ts";
import { ifSupported } from "../linux/unsupported.ts";
import type { Main } from "./container.ts";
import type { Engine } from "./engine.ts";

const NOT_THE_AGENTS = [
  TOOLBOX,
  PATHS.agentFiles,
  "/dev",
  "/proc",
  "/sys",
  "/etc/hosts",
  "/etc/hostname",
  "/etc/resolv.conf",
  "/run/.containerenv",
];

export async function containerChanges(engine: Engine, main: Main): Promise<Changes> {
  const { handle, volumes, directAccess } = main;
  const skipped = [...NOT_THE_AGENTS, ...PRIVATE_PATHS, ...volumes];
  const counts = (path: string): boolean =>
    isPortable(path) && !skipped.some((folder) => isWithin(path, folder));
  const outermost = volumes.filter(
    (volume) => !volumes.some((other) => other !== volume && isWithin(volume, other)),
  );
  const layer = (await ifSupported(() => directAccess?.changes())) ?? (await askEngine(engine, main, counts));
  return {
    files: [
      ...layer.files.filter(({ path }) => counts(path)),
      ...(await new LinuxShell(handle).list(outermost)),
    ],
    replaced: layer.replaced.filter(counts),
    // A volume is listed whole, and so takes the place of all that the image has there.
    deleted: [
      ...layer.deleted.filter(counts),
      ...outermost.filter((volume) => !isWithin(volume, PATHS.logs)),
    ],
  };
}

async function askEngine(
  engine: Engine,
  { name, handle }: Main,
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
  // The engine garbles a name that is not UTF-8, so such a file is looked for in the folder that holds it.
  const folders = pathsOf("AC")
    .filter(isGarbled)
    .map((path) => path.replace(/\/[^/]*\uFFFD.*/s, "") || "/");
  if (folders.length > 0)
    files.push(...(await shell.list([...new Set(folders)])).filter(({ path }) => hasEscapes(path)));
  return { files, replaced: pathsOf("C"), deleted: pathsOf("D") };
}
