import { rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { StopRun } from "../../core/errors.ts";

export const RESERVE = "reserve";

const LARGEST = 16 * 2 ** 20;
const LEAST_FREE = 256 * 2 ** 10;

/** Space that a run holds back, so that the turns under way can still be stored when the disk fills. */
export class DiskReserve {
  readonly #folder: string;
  #isSpent = false;

  constructor(folder: string) {
    this.#folder = folder;
    this.release();
    writeFileSync(join(folder, RESERVE), Buffer.alloc(Math.min(LARGEST, Math.floor(this.#free() / 2))));
  }

  /** Call before each write. */
  readonly ensureSpace = (bytes = 0): void => {
    if (this.#isSpent || this.#free() >= bytes + LEAST_FREE) return;
    this.#isSpent = true;
    this.release();
  };

  /** Throws once the reserve is spent, since another turn would be paid for and lost. */
  assertSpace(): void {
    this.ensureSpace();
    if (this.#isSpent) throw new StopRun(`The disk of ${this.#folder} is full. Free some space.`);
  }

  release(): void {
    rmSync(join(this.#folder, RESERVE), { force: true });
  }

  #free(): number {
    const { bavail, bsize } = statfsSync(this.#folder);
    return bavail * bsize;
  }
}
