import { openSync, readdirSync, readlinkSync, statSync } from "node:fs";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { once } from "../../lib/memo.ts";
import { MARK, ownedName, processIds } from "../../lib/os/process-owner.ts";
import { killGroup, SYSTEM_PATH, start, whenEnded } from "../../lib/os/programs.ts";
import { quietly } from "../../lib/quietly.ts";
import { IDLE_COMMAND, SHIELD_CAPABILITY } from "../linux/backend.ts";
import type { CgroupLimits } from "../linux/cgroups.ts";
import { tool } from "../linux/toolbox.ts";
import { type Confinement, capability } from "./confinement.ts";
import type { MachineSupport } from "./machine-support.ts";
import { closeLater, type Namespace, type Namespaces, namespacesOf } from "./namespaces.ts";

/**
 * The processes that keep a sandbox's namespaces alive. Every method that enters the sandbox throws once they have
 * ended.
 */
export interface InitProcess extends Namespaces {
  /** A descriptor of the sandbox's process namespace. */
  processes(): number;
  /** A host path to the sandbox's root with its mounts. */
  root(): string;
  /** The ids of its processes, as they are inside. */
  processIds(): number[];
  forceKillAll(): Promise<void>;
  stop(): Promise<void>;
}

export async function startInitProcess(
  support: MachineSupport,
  limits: CgroupLimits,
  network: Namespaces,
  confinement: Confinement,
  mounts: string[],
): Promise<InitProcess> {
  const outer = [
    support.bwrap,
    "--die-with-parent",
    "--dev-bind",
    "/",
    "/",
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
  const inner = {
    flags: [
      "--die-with-parent",
      ...capability(SHIELD_CAPABILITY),
      "--unshare-pid",
      "--as-pid-1",
      "--info-fd",
      "4",
    ],
    argv: tool("bash", "-c", `echo; ${IDLE_COMMAND.at(-1)}`),
    firstFree: 5,
  };
  const child = confinement.launch(inner, (command, descriptors) =>
    start([...limits.join, ...network.nsenter("net"), ...outer, ...command], {
      env: { PATH: SYSTEM_PATH, [MARK]: ownedName() },
      descriptors: ["pipe", "pipe", ...descriptors],
    }),
  );
  const result = whenEnded(child);
  const ready = Promise.all([
    childPid(child.stdio[3] as Readable),
    childPid(child.stdio[4] as Readable),
    new Promise((resolve) => child.stdout.on("data", resolve)),
  ]);
  const started = await Promise.race([ready, result]);
  if (!Array.isArray(started)) throw new Error(`bubblewrap did not start: ${started.stderr}`);

  const [pid, initPid] = started;
  // Unlike a process's id, these can never come to mean another process.
  const [outside, first] = [openSync(`/proc/${pid}`, "r"), openSync(`/proc/${initPid}`, "r")];
  const pidNamespace = openSync(`/proc/self/fd/${first}/ns/pid`, "r");
  let isAlive = true;
  const released = result.then(() => {
    isAlive = false;
  });
  const assertAlive = (): void => {
    if (!isAlive) throw new Error("The sandbox has died.");
  };
  const namespace = (kind: Namespace): string => {
    assertAlive();
    return `/proc/${process.pid}/fd/${kind === "pid" ? first : outside}/ns/${kind}`;
  };
  const root = (): string => {
    const path = `/proc/self/fd/${first}/root`;
    assertAlive();
    // The path stops resolving when the first process ends, which happens before this process is notified.
    statSync(path);
    return path;
  };
  return {
    ...namespacesOf(support.identity, namespace),
    root,
    processes() {
      assertAlive();
      return pidNamespace;
    },
    processIds: () => readdirSync(`${root()}/proc`).map(Number).filter(Boolean),
    async forceKillAll() {
      for (
        let round = 0;
        round < 1000 && isAlive && killNeighbours(initPid, readlinkSync(`/proc/self/fd/${pidNamespace}`));
        round++
      )
        await sleep(5);
    },
    stop: once(async () => {
      // The namespace's first process ends only after all the others, so nothing writes once this returns.
      if (!quietly(() => root() && process.kill(initPid, "SIGKILL"))) killGroup(child);
      await released;
      closeLater([outside, first, pidNamespace]);
    }),
  };
}

/** Kills the live processes of a process namespace but its `first`, and says whether there were any. */
function killNeighbours(first: number, namespace: string): boolean {
  const namespaceOf = (pid: number): string | undefined => quietly(() => readlinkSync(`/proc/${pid}/ns/pid`));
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
