import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** The kernel gives the machine's own process namespace this number. */
const FIRST_NAMESPACE = "pid:[4026531836]";

/** Every process, where all are proved to be the trial's own. Anywhere else, none. */
export function sandboxProcesses(): number[] {
  return hasOwnNamespace() ? readdirSync("/proc").map(Number).filter(Boolean) : [];
}

/** Whether /proc shows a process namespace that Holdout made for a sandbox, and started this process in from outside. */
function hasOwnNamespace(): boolean {
  try {
    return (
      readlinkSync("/proc/self/ns/pid") !== FIRST_NAMESPACE &&
      readlinkSync("/proc/self") === String(process.pid) &&
      /^(\S+ ){4}\/\.holdout ro\b/m.test(readFileSync("/proc/self/mountinfo", "utf8")) &&
      cameFromOutside(process.pid)
    );
  } catch {
    return false;
  }
}

/** A parent in another namespace shows as 0. Only the namespace's first process has such a parent by itself. */
function cameFromOutside(pid: number): boolean {
  const parent = Number(readFileSync(`/proc/${pid}/stat`, "utf8").replace(/.*\) /s, "").split(" ")[1]);
  return pid !== 1 && (parent === 0 || cameFromOutside(parent));
}
