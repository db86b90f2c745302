import { constants, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Resources } from "../../core/task.ts";
import { isAbandoned, ownedName } from "../../lib/os/process-owner.ts";
import { canAccess, runUnchecked } from "../../lib/os/programs.ts";
import { quietly } from "../../lib/quietly.ts";
import { MOST_PROCESSES } from "./processes.ts";
import { systemProgram } from "./toolbox.ts";

const MOUNT = "/sys/fs/cgroup";
const PERIOD_US = 100_000;

type Controller = "cpu" | "memory" | "pids";

/** For each controller that this user may use, the group below which a sandbox's own is made. */
export interface Cgroups {
  version: 1 | 2;
  parents: Partial<Record<Controller, string>>;
}

export interface CgroupLimits {
  /** Prefixes a command so that it runs within the limits. */
  join: string[];
  hasRunOutOfMemory(): boolean;
  remove(): Promise<void>;
}

export async function findCgroups(): Promise<Cgroups> {
  const version = existsSync(join(MOUNT, "cgroup.controllers")) ? 2 : 1;
  try {
    const cgroups: Cgroups = {
      version,
      parents: {
        cpu: parentFor("cpu", version),
        memory: parentFor("memory", version),
        pids: parentFor("pids", version),
      },
    };
    for (const parent of Object.values(cgroups.parents)) if (parent) await removeAbandoned(parent);
    const trial = createCgroup(cgroups, { cpus: 1, memoryMb: 64 });
    const { code } = await runUnchecked([...trial.join, systemProgram("true")]);
    await trial.remove();
    if (code === 0) return cgroups;
  } catch {
    // Limits are then not enforced, and the preflight check warns of that.
  }
  return { version, parents: {} };
}

export function createCgroup({ version, parents }: Cgroups, { cpus, memoryMb }: Resources): CgroupLimits {
  const name = `holdout-${ownedName()}`;
  const groups = new Set<string>();
  const set = (parent: string, settings: Record<string, string | number>): void => {
    const group = join(parent, name);
    mkdirSync(group, { recursive: true });
    groups.add(group);
    // The swap files are absent where swap is not accounted.
    for (const [file, value] of Object.entries(settings))
      if (existsSync(join(group, file))) writeFileSync(join(group, file), String(value));
  };
  if (cpus && parents.cpu) {
    const quota = Math.max(1000, Math.round(cpus * PERIOD_US));
    set(parents.cpu, {
      "cpu.cfs_period_us": PERIOD_US,
      "cpu.cfs_quota_us": quota,
      "cpu.max": `${quota} ${PERIOD_US}`,
    });
  }
  if (memoryMb && parents.memory) {
    const bytes = memoryMb * 2 ** 20;
    set(parents.memory, {
      "memory.limit_in_bytes": bytes,
      "memory.memsw.limit_in_bytes": bytes,
      "memory.max": bytes,
      "memory.swap.max": 0,
    });
  }
  if (parents.pids) set(parents.pids, { "pids.max": MOST_PROCESSES });
  // Moving one thread through `tasks` takes no lock on the whole machine, as `cgroup.procs` does.
  const doors = [...groups].map((group) => join(group, version === 1 ? "tasks" : "cgroup.procs"));
  const script = 'while [ "$1" != -- ]; do echo 0 >"$1" || exit; shift; done; shift; exec "$@"';
  return {
    join: doors.length > 0 ? [systemProgram("sh"), "-c", script, "sh", ...doors, "--"] : [],
    hasRunOutOfMemory() {
      const events = join(parents.memory ?? "", name, version === 1 ? "memory.oom_control" : "memory.events");
      return /^oom_kill [1-9]/m.test(quietly(() => readFileSync(events, "utf8")) ?? "");
    },
    remove: async () => void (await Promise.all([...groups].map(removeGroup))),
  };
}

function parentFor(controller: Controller, version: 1 | 2): string | undefined {
  const memberships = readFileSync("/proc/self/cgroup", "utf8")
    .split("\n")
    .map((line) => line.split(":"));
  const own = memberships.find(([, names]) =>
    version === 2 ? names === "" : names?.split(",").includes(controller),
  )?.[2];
  if (own === undefined) return undefined;
  if (version === 1) return [join(MOUNT, controller, own)].find((group) => canAccess(group, constants.W_OK));
  // In version 2 a group that holds processes cannot hand controllers down, so look to its ancestors.
  for (let group = join(MOUNT, own); group.startsWith(MOUNT); group = dirname(group)) {
    const delegated = readFileSync(join(group, "cgroup.subtree_control"), "utf8").split(/\s/);
    if (delegated.includes(controller) && canAccess(group, constants.W_OK)) return group;
  }
  return undefined;
}

async function removeAbandoned(parent: string): Promise<void> {
  for (const name of readdirSync(parent).filter(isAbandoned)) await rmdir(join(parent, name)).catch(() => {});
}

/** A group stays busy for a moment after its last process is killed. A later run removes one that is still busy. */
async function removeGroup(group: string): Promise<void> {
  for (let tries = 0; tries < 20 && existsSync(group); tries++) await rmdir(group).catch(() => sleep(10));
}
