import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { InputError } from "../core/errors.ts";
import { isAlive } from "../machine/programs.ts";

/** Makes this process the folder's only writer, and returns how to let go. A dead process's lock is taken over. */
export function lock(path: string): () => void {
  for (;;) {
    try {
      writeFileSync(path, `${process.pid}\n`, { flag: "wx" });
      return () => rmSync(path, { force: true });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    const holder = Number.parseInt(readFileSync(path, "utf8"), 10);
    if (holder > 0 && isAlive(holder)) {
      throw new InputError(
        `${dirname(path)}: process ${holder} is running here. Wait for it or choose another --out. If that is no Holdout, delete ${path}.`,
      );
    }
    rmSync(path, { force: true });
  }
}
