import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../core/errors.ts";
import { liveOwnerOf, ownedName } from "../machine/owner.ts";

export const LOCK_PREFIX = "lock-";

const TRIES = 5;

/**
 * Makes this process the folder's only writer, and returns how to let go. Each contender announces itself and
 * then looks for others, so of two that race at least one sees the other. A dead process's claim is void.
 */
export async function lock(folder: string): Promise<() => void> {
  const own = LOCK_PREFIX + ownedName();
  const withdraw = (name: string): void => rmSync(join(folder, name), { force: true });
  for (let tries = 1; ; tries++) {
    writeFileSync(join(folder, own), "");
    const others = readdirSync(folder).filter((name) => name.startsWith(LOCK_PREFIX) && name !== own);
    const [rival] = others.flatMap((name) => liveOwnerOf(name) ?? []);
    if (rival === undefined) {
      others.forEach(withdraw);
      return () => withdraw(own);
    }
    withdraw(own);
    if (tries === TRIES)
      throw new InputError(
        `${folder}: process ${rival} is running here. Wait for it, or choose another --out.`,
      );
    await sleep(Math.random() * 100);
  }
}
