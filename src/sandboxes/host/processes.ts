import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import type { Env } from "../../core/task.ts";
import { type Child, killGroup, start } from "../../machine/programs.ts";

/** A command and all that it starts: its process group, and whatever inherited its mark. */
export class Family {
  readonly #mark = randomUUID();
  #child: Child | undefined;

  start(argv: string[], env: Env, cwd: string): Child {
    this.#child = start(argv, { env: { ...env, HOLDOUT_COMMAND: this.#mark }, cwd });
    return this.#child;
  }

  kill(): void {
    const child = this.#child;
    if (!child) return;
    // Once the leader has been reaped, its number may be another's.
    if (child.exitCode === null && child.signalCode === null) killGroup(child);
    for (const pid of processesWith(`HOLDOUT_COMMAND=${this.#mark}`))
      quietly(() => process.kill(pid, "SIGKILL"));
  }
}

function processesWith(variable: string): number[] {
  if (existsSync("/proc/self")) {
    const pids = readdirSync("/proc").map(Number).filter(Boolean);
    return pids.filter((pid) => quietly(() => readFileSync(`/proc/${pid}/environ`).includes(variable)));
  }
  const { stdout } = spawnSync("ps", ["axeww", "-o", "pid=,command="], {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  return (stdout ?? "")
    .split("\n")
    .flatMap((line) => (line.includes(variable) ? [Number.parseInt(line, 10)] : []));
}

/** A process may have ended meanwhile, or be another user's. */
function quietly(action: () => boolean): boolean {
  try {
    return action();
  } catch {
    return false;
  }
}
