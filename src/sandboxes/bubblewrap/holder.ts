import { closeSync, openSync, readdirSync, readlinkSync, statSync } from "node:fs";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { MARK, ownedName, processIds, quietly } from "../../machine/owner.ts";
import { ended, killGroup, SYSTEM_PATH, start } from "../../machine/programs.ts";
import { IDLE_COMMAND, SHIELD_CAPABILITY } from "../linux/enclosure.ts";
import type { Limits } from "./cgroups.ts";
import type { Layout } from "./changes.ts";
import { capability, confinement } from "./flags.ts";
import type { Kit } from "./kit.ts";

/** The processes that keep a sandbox's namespaces alive. */
export interface Holder {
  pid: number;
  /** A descriptor of the sandbox's process namespace. Throws once the sandbox has ended. */
  processes(): number;
  /** A host path to the sandbox's root with its mounts. Throws once the sandbox has ended. */
  root(): string;
  /** The ids of its processes, as they are inside. */
  processIds(): number[];
  quell(): Promise<void>;
  stop(): Promise<void>;
}

export async function startHolder(
  kit: Kit,
  limits: Limits,
  layout: Layout,
  mounts: string[],
): Promise<Holder> {
  const outer = [
    kit.bwrap,
    "--die-with-parent",
    "--dev-bind",
    "/",
    "/",
    "--unshare-net",
    "--unshare-ipc",
    "--unshare-uts",
    "--hostname",
    "sandbox",
    "--cap-add",
    "ALL",
    "--info-fd",
    "3",
    ...mounts,
  ];
  const inner = [
    kit.bwrap,
    "--die-with-parent",
    ...confinement(layout),
    ...capability(SHIELD_CAPABILITY),
    "--unshare-pid",
    "--as-pid-1",
    "--info-fd",
    "4",
  ];
  const [shell = "", flag = "", idle] = IDLE_COMMAND;
  const child = start(
    [...limits.join, ...kit.identity.asOwner, ...outer, ...inner, shell, flag, `echo; ${idle}`],
    { env: { PATH: SYSTEM_PATH, [MARK]: ownedName() }, descriptors: ["pipe", "pipe"] },
  );
  const result = ended(child);
  const ready = Promise.all([
    childPid(child.stdio[3] as Readable),
    childPid(child.stdio[4] as Readable),
    new Promise((resolve) => child.stdout.on("data", resolve)),
  ]);
  const started = await Promise.race([ready, result]);
  if (!Array.isArray(started)) throw new Error(`bubblewrap did not start: ${started.stderr}`);

  const [pid, initPid] = started;
  // Unlike its id, these can never come to mean another process.
  const [first, namespace] = [openSync(`/proc/${initPid}`, "r"), openSync(`/proc/${initPid}/ns/pid`, "r")];
  let isAlive = true;
  const released = result.then(() => {
    isAlive = false;
    for (const descriptor of [first, namespace]) closeSync(descriptor);
  });
  const processes = (): number => {
    if (isAlive) return namespace;
    throw new Error("The sandbox has died.");
  };
  const root = (): string => {
    const path = `/proc/self/fd/${first}/root`;
    processes();
    // It leads nowhere once the first process has ended, which is sooner than this one hears of that.
    statSync(path);
    return path;
  };
  return {
    ...{ pid, processes, root },
    processIds: () => readdirSync(`${root()}/proc`).map(Number).filter(Boolean),
    async quell() {
      for (let round = 0; round < 1000 && isAlive && killNeighbours(initPid); round++) await sleep(5);
    },
    async stop() {
      // The namespace's first process ends only after all the others, so nothing writes once this returns.
      if (isAlive)
        try {
          process.kill(initPid, "SIGKILL");
        } catch {
          killGroup(child);
        }
      await released;
    },
  };
}

/** Kills the live processes that share a process namespace with `first`, and says whether there were any. */
function killNeighbours(first: number): boolean {
  const namespaceOf = (pid: number): string | undefined => quietly(() => readlinkSync(`/proc/${pid}/ns/pid`));
  const namespace = namespaceOf(first);
  if (namespace === undefined || namespace === namespaceOf(process.pid)) return false;
  const killed = processIds().filter(
    (pid) => pid !== first && namespaceOf(pid) === namespace && quietly(() => process.kill(pid, "SIGKILL")),
  );
  return killed.length > 0;
}

function childPid(info: Readable): Promise<number> {
  let text = "";
  return new Promise((resolve) => {
    info.on("data", (chunk) => {
      text += chunk;
      const pid = /"child-pid": *(\d+)\D/.exec(text)?.[1];
      if (pid) resolve(Number(pid));
    });
  });
}
