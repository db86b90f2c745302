import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const MS_PER_TICK = 10;

export const read = (pid, name) => readFileSync(`/proc/${pid}/${name}`, "utf8");

export function cpuMs({ pid }) {
  const [user, system] = read(pid, "stat").split(") ")[1].split(" ").slice(11);
  return (Number(user) + Number(system)) * MS_PER_TICK;
}

export function family(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((thread) =>
    read(pid, `task/${thread}/children`).split(" ").filter(Boolean),
  );
  return [pid, ...children.flatMap(family)];
}

/** With all that it has started, and shared pages counted once. */
export function memoryMb({ pid }) {
  const kbOf = (each) => Number(/^Pss: +(\d+)/m.exec(read(each, "smaps_rollup"))?.[1] ?? 0);
  return family(pid).reduce((sum, each) => sum + kbOf(each), 0) / 1024;
}

export async function until(isSo) {
  for (let tries = 0; !(await isSo()); tries++) {
    if (tries === 2400) throw new Error("It did not come up in ten minutes.");
    await sleep(250);
  }
}

export async function whileRunning(child, work) {
  const ended = once(child, "exit");
  try {
    return await work(child);
  } finally {
    child.kill("SIGKILL");
    await ended;
  }
}
