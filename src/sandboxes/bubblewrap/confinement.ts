import { closeSync, openSync } from "node:fs";
import { processLimit } from "../linux/processes.ts";
import { tool } from "../linux/toolbox.ts";
import type { Layout } from "./changes.ts";
import type { MachineSupport } from "./machine-support.ts";

/** Enough for root to install packages and switch users. SETFCAP lets it map itself into a user namespace. */
const CAPABILITIES = [
  "chown",
  "dac_override",
  "fowner",
  "fsetid",
  "setuid",
  "setgid",
  "kill",
  "net_bind_service",
  "sys_chroot",
  "setfcap",
];

/** Keeps a process to one sandbox's root, users and system calls. */
export interface Confinement {
  /**
   * Lends `start` the bubblewrap command that runs `argv` so, and the descriptors that it must get. They come after
   * the caller's own, which end before `firstFree`.
   */
  launch<Value>(
    command: { flags: string[]; argv: string[]; firstFree: number },
    start: (command: string[], descriptors: number[]) => Value,
  ): Value;
}

export function confinementOf(
  { bwrap, cgroups, seccompFile }: MachineSupport,
  { merged }: Layout,
  users: number | undefined,
): Confinement {
  const prefix = cgroups.parents.pids ? [] : processLimit();
  const fixed = [
    "--bind",
    merged,
    "/",
    "--dev-bind",
    `${merged}/dev`,
    "/dev",
    "--proc",
    "/proc",
    "--chdir",
    "/",
    // The kernel lets the real root write these with no capability at all.
    ...["/proc/sys", "/proc/sysrq-trigger"].flatMap((path) => ["--ro-bind-try", path, path]),
    "--new-session",
    "--cap-drop",
    "ALL",
    ...CAPABILITIES.flatMap(capability),
  ];
  // bubblewrap enters the user namespace last, under the id that it had outside.
  const becomeRoot = users === undefined ? [] : tool("setpriv", "--reuid=0", "--regid=0", "--clear-groups");
  return {
    launch({ flags, argv, firstFree }, start) {
      const seccomp = seccompFile === undefined ? undefined : openSync(seccompFile, "r");
      const given = Object.entries({ "--seccomp": seccomp, "--userns2": users }).flatMap(
        ([flag, descriptor]) => (descriptor === undefined ? [] : { flag, descriptor }),
      );
      const numbered = given.flatMap(({ flag }, index) => [flag, String(firstFree + index)]);
      try {
        return start(
          [...prefix, bwrap, ...fixed, ...numbered, ...flags, ...becomeRoot, ...argv],
          given.map(({ descriptor }) => descriptor),
        );
      } finally {
        if (seccomp !== undefined) closeSync(seccomp);
      }
    },
  };
}

export function capability(name: string): string[] {
  return ["--cap-add", `CAP_${name.toUpperCase()}`];
}
