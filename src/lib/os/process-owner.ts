import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { digestOf } from "../digest.ts";
import { quietly } from "../quietly.ts";

const HAS_PROC = existsSync("/proc/self/stat");

/** A process id means something only on its own machine and in its own namespace, and engines and caches are shared. */
export const MACHINE = digestOf([hostname(), HAS_PROC ? readlinkSync("/proc/self/ns/pid") : ""]).slice(0, 6);

/**
 * The start time of a process that exists and cannot be read, because it is another user's or no descriptor is free.
 */
const UNKNOWN = "000000";

/** Tells a process from one that gets its id later, also after a reboot. `null` only if it has provably ended. */
function birthOf(pid: number): string | null {
  const facts = quietly(() => {
    if (!HAS_PROC)
      return spawnSync("ps", ["-o", "lstart=", "-p", String(pid)], {
        encoding: "utf8",
        env: {},
      }).stdout.trim();
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").replace(/.*\) /s, "").split(" ");
    return fields[0] === "Z"
      ? null
      : `${fields[19]} ${readFileSync("/proc/sys/kernel/random/boot_id", "utf8")}`;
  });
  if (facts) return digestOf(facts).slice(0, 6);
  return facts !== null && exists(pid) ? UNKNOWN : null;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

const SELF = `${MACHINE}-${process.pid}-${birthOf(process.pid) ?? UNKNOWN}`;
const OWNED = /([0-9a-f]{6})-([1-9]\d{0,8})-([0-9a-f]{6})-/;

export function isOwnedName(name: string): boolean {
  return new RegExp(`^${OWNED.source}[0-9a-f]{8}$`).test(name);
}

/** A name that says which process it belongs to, so that a later run can tell when it is abandoned. */
export function ownedName(): string {
  return `${SELF}-${randomBytes(4).toString("hex")}`;
}

/** The process that a name belongs to, if it is still running here. */
export function liveOwnerOf(name: string): number | undefined {
  const [, machine, pid, birth] = OWNED.exec(name) ?? [];
  if (name.includes(SELF)) return process.pid;
  const found = pid ? birthOf(Number(pid)) : null;
  const mayBeIt = found !== null && machine === MACHINE && (found === UNKNOWN || birth === UNKNOWN);
  return found === birth || mayBeIt ? Number(pid) : undefined;
}

export function isAbandoned(name: string): boolean {
  return OWNED.exec(name)?.[1] === MACHINE && liveOwnerOf(name) === undefined;
}

/** The variable by which a process, and all that inherit from it, can be found again. It holds an `ownedName`. */
export const MARK = "HOLDOUT_OWNER";

/** The processes whose mark passes the test. */
export function findMarked(test: (mark: string) => boolean): number[] {
  const markIn = new RegExp(`${MARK}=([\\w-]+)`);
  return environments().flatMap(([pid, environment]) => {
    const mark = markIn.exec(environment)?.[1];
    return mark && pid !== process.pid && test(mark) ? [pid] : [];
  });
}

export function killMarked(test: (mark: string) => boolean): void {
  const pids = findMarked(test);
  // All stop first, or a shell whose child was killed before it would go on to its next command.
  for (const signal of ["SIGSTOP", "SIGKILL"])
    for (const pid of pids) quietly(() => process.kill(pid, signal));
}

/** On Linux. */
export function processIds(): number[] {
  return readdirSync("/proc").map(Number).filter(Boolean);
}

function environments(): [pid: number, text: string][] {
  if (HAS_PROC) {
    return processIds().map((pid) => [
      pid,
      quietly(() => readFileSync(`/proc/${pid}/environ`, "latin1")) ?? "",
    ]);
  }
  const { stdout } = spawnSync("ps", ["axeww", "-o", "pid=,command="], {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  return (stdout ?? "").split("\n").map((line) => [Number.parseInt(line, 10), line]);
}
