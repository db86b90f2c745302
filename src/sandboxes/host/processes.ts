import type { Env } from "../../core/task.ts";
import { findMarked, killMarked, MARK, ownedName } from "../../lib/os/process-owner.ts";
import { killGroup, type Process, start } from "../../lib/os/programs.ts";

/** A command and all that it starts: its process group, and whatever inherited its mark. */
export class ProcessTree {
  readonly #mark = ownedName();
  #child: Process | undefined;

  start(argv: string[], env: Env, cwd: string): Process {
    this.#child = start(argv, { env: { ...env, [MARK]: this.#mark }, cwd });
    return this.#child;
  }

  processIds(): number[] {
    return findMarked((mark) => mark === this.#mark);
  }

  kill(): void {
    if (this.#child) killGroup(this.#child);
    killMarked((mark) => mark === this.#mark);
  }
}
