import { statSync } from "node:fs";
import { join } from "node:path";
import { PATHS, PRIVATE_PATHS } from "../../core/paths.ts";
import type { StartOptions } from "../../core/sandbox.ts";
import { TOOLBOX } from "../linux/toolbox.ts";
import type { Layout } from "./changes.ts";
import type { MachineSupport } from "./machine-support.ts";
import { CPU_FACTS, type Root } from "./root.ts";

/** The outer bubblewrap's mounts, which together are the sandbox's root. */
export function rootMounts(
  { overlays, toolbox, empty }: MachineSupport,
  root: Root,
  { merged, upper, logs }: Layout,
  options: StartOptions,
): string[] {
  const show = (source: string, place: string): string[] => ["--ro-bind", source, merged + place];
  const cover = (path: string): string[] => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    return stats.isDirectory() ? ["--tmpfs", merged + path] : show(empty, path);
  };
  return [
    ...(overlays
      ? [
          ...root.layers.flatMap((layer) => ["--overlay-src", layer]),
          "--overlay",
          upper,
          join(upper, "../work"),
          merged,
        ]
      : ["--bind", upper, merged]),
    ...root.mounts.flatMap(({ path, kind }) => (kind === "show" ? show(path, path) : cover(path))),
    "--dev",
    `${merged}/dev`,
    "--ro-bind-try",
    CPU_FACTS,
    merged + CPU_FACTS,
    ...show(toolbox, TOOLBOX),
    ...(options.agentFiles ? show(options.agentFiles.path, PATHS.agentFiles) : []),
    // As mount points, these cannot be renamed or removed from under a private view.
    "--bind",
    logs,
    merged + PATHS.logs,
    ...(options.privatePaths ? PRIVATE_PATHS.flatMap((path) => ["--tmpfs", merged + path]) : []),
  ];
}

/** Where `rootMounts` mounts something, as the sandbox names it. */
export function mountPointsOf(flags: string[], { merged }: Layout): string[] {
  return flags.filter((flag) => flag.startsWith(`${merged}/`)).map((flag) => flag.slice(merged.length));
}

/** The folders that `rootMounts` makes empty and writable, as the sandbox names them. */
export function scratchPointsOf(flags: string[], { merged }: Layout): string[] {
  const own = flags
    .filter((_, index) => flags[index - 1] === "--tmpfs")
    .map((flag) => flag.slice(merged.length));
  return [...own, "/dev", "/dev/shm"];
}
