import { EventEmitter } from "node:events";
import { closeSync, constants, fchmodSync, openSync, rmSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { withScratch } from "../../lib/os/cache.ts";
import { type Output, run } from "../../lib/os/programs.ts";
import { systemProgram } from "../linux/toolbox.ts";

const BATCH = 64;

/** Real pipes, which Node cannot make. With them a command needs no `cat` on each side of it. */
class Pipes {
  /** Reading ends, of FIFOs that no longer have a name. */
  readonly #spare: number[] = [];
  #making: Promise<void> | undefined;

  /** Starts a program whose output is two pipes, and whose input is a file that only passes through `folder`. */
  async start(stdin: string, folder: string, launch: (streams: number[]) => EventEmitter): Promise<Output> {
    const readers = [await this.#take(), await this.#take()];
    const writers = readers.map((reader) => openSync(`/proc/self/fd/${reader}`, "w"));
    const [stdout, stderr] = readers.map((fd) => new Socket({ fd, writable: false })) as [Socket, Socket];
    try {
      writers.unshift(inputOf(stdin, folder));
      const child = launch(writers);
      const output = Object.assign(new EventEmitter(), { stdout, stderr });
      for (const event of ["error", "exit"]) child.on(event, (value) => output.emit(event, value));
      const closings = [child, stdout, stderr].map(
        (each: EventEmitter) => new Promise((resolve) => each.on("close", resolve)),
      );
      Promise.all(closings).then(([code]) => output.emit("close", code));
      return output;
    } catch (error) {
      for (const stream of [stdout, stderr]) stream.destroy();
      throw error;
    } finally {
      writers.forEach(closeSync);
    }
  }

  async #take(): Promise<number> {
    for (;;) {
      const reader = this.#spare.pop();
      if (reader !== undefined) return reader;
      this.#making ??= this.#make().finally(() => {
        this.#making = undefined;
      });
      await this.#making;
    }
  }

  #make(): Promise<void> {
    return withScratch(async (folder) => {
      const paths = Array.from({ length: BATCH }, (_, index) => join(folder, String(index)));
      // Any of a task's users may open its own /dev/stderr.
      await run("make pipes", [systemProgram("mkfifo"), "-m", "666", ...paths]);
      this.#spare.push(...paths.map((path) => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)));
    });
  }
}

/** One supply for the process, so that few descriptors lie idle. */
export const pipes = new Pipes();

/** Not a FIFO, since opening /dev/stdin would then wait for a writer that has gone. */
function inputOf(text: string, folder: string): number {
  if (!text) return openSync("/dev/null", "r");
  const path = join(folder, "stdin");
  writeFileSync(path, text);
  const file = openSync(path, "r");
  fchmodSync(file, 0o444);
  rmSync(path);
  return file;
}
