import { lstatSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../core/errors.ts";
import { SILENT } from "../../core/logger.ts";
import { readChunks } from "../../lib/os/folders.ts";
import { lock } from "../../lib/os/lock.ts";
import { JOURNAL } from "./manifest.ts";
import { FolderObjects } from "./objects.ts";
import { reachableFrom } from "./reachable.ts";
import { readRun } from "./run-folder.ts";

/**
 * Removes the objects of a run that no event leads to: those of turns that were cut short, and what only a diff
 * needed. Throws if the run is going on, or its journal is damaged.
 */
export async function removeOrphans(run: string, isDry: boolean): Promise<{ files: number; bytes: number }> {
  const refuse = (damage: string): never => {
    throw new InputError(damage);
  };
  readRun(run, { ...SILENT, warn: refuse });
  const unlock = await lock(run);
  try {
    const root = join(run, "objects");
    const used = await reachableFrom(readChunks(join(run, JOURNAL)), new FolderObjects(root, () => {}));
    const freed = { files: 0, bytes: 0 };
    for (const shard of readdirSync(root).filter((name) => /^[0-9a-f]{2}$/.test(name))) {
      for (const name of readdirSync(join(root, shard)).filter((each) => !used.has(shard + each))) {
        const path = join(root, shard, name);
        const { size, nlink } = lstatSync(path);
        // In a run of format 1 a step's folder may link to it, and then removing it would free nothing.
        if (nlink > 1) continue;
        if (!isDry) rmSync(path);
        freed.files += 1;
        freed.bytes += size;
      }
    }
    return freed;
  } finally {
    unlock();
  }
}
