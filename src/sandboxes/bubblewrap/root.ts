import { directory, type Upload } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Platform } from "../../core/sandbox.ts";
import type { Env } from "../../core/task.ts";
import { TOOLBOX } from "../linux/toolbox.ts";
import { SLIRP_NAMESERVER } from "./slirp.ts";

/** A root file system that is ready to start from. */
export interface Root {
  digest: string;
  /** Host folders, lowest first. They are never written. */
  layers: string[];
  /** Host paths to show read-only at the same place, and paths below those to cover, parents first. */
  mounts: { path: string; kind: "show" | "cover" }[];
  env: Env;
  workdir: string;
  user?: string;
  entrypoint: string[];
  platform: Platform;
}

export const CPU_FACTS = "/sys/devices/system/cpu";

export const MOUNT_POINTS = ["/proc", "/dev", "/sys", TOOLBOX, PATHS.logs, PATHS.tests, PATHS.agentFiles];

export function textFile(path: string, text: string): Upload {
  const content = Buffer.from(text);
  return {
    ...directory(path, 0o644),
    kind: "file",
    size: content.length,
    open: () => [content],
  };
}

/** What every root needs, put in its layers so that it never counts as a change. */
export function baseFiles(): Upload[] {
  return [
    directory("/"),
    ...[...MOUNT_POINTS, CPU_FACTS].map((path) => directory(path)),
    textFile("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    textFile("/etc/resolv.conf", `nameserver ${SLIRP_NAMESERVER}\n`),
  ];
}
