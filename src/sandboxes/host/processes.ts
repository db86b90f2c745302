import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import type { Env } from "../../core/task.ts";
import { type Child, killGroup, start } from "../../machine/programs.ts";

/** A command and all that it starts: its process group and, on Linux, whatever inherited its mark. */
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
    for (const pid of existsSync("/proc/self")
      ? readdirSync("/proc").filter((name) => /^\d+$/.test(name))
      : []) {
      try {
        if (readFileSync(`/proc/${pid}/environ`).includes(`HOLDOUT_COMMAND=${this.#mark}`))
          process.kill(Number(pid), "SIGKILL");
      } catch {
        // It has ended, or is another user's.
      }
    }
  }
}
