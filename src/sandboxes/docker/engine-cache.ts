import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { digestOf } from "../../lib/digest.ts";
import { cacheArea, noteUse } from "../../lib/os/cache.ts";
import { quietly } from "../../lib/quietly.ts";
import type { Engine } from "./engine.ts";

/**
 * The cache area with a note for each image and volume that Holdout has put in an engine. `clean` removes nothing
 * else there.
 */
export const ENGINE_CACHE = "engine";

export interface Item {
  kind: "image" | "volume";
  /** In the order in which they are removed. */
  names: string[];
}

export function engineItemKey({ program }: Engine, { kind, names }: Item): string {
  const { DOCKER_HOST, DOCKER_CONTEXT, CONTAINER_HOST } = process.env;
  return digestOf([program, DOCKER_HOST, DOCKER_CONTEXT, CONTAINER_HOST, kind, names]);
}

/** Notes that this process uses an item. One that the user brought, and that is not `ours`, is never removed. */
export function noteEngineItem(engine: Engine, item: Item, isOurs: boolean): void {
  const key = engineItemKey(engine, item);
  noteUse(ENGINE_CACHE, key);
  if (isOurs) quietly(() => writeFileSync(join(cacheArea(ENGINE_CACHE), key), JSON.stringify(item)));
}

/** Whether it is gone. The engine keeps what a container uses. */
export async function removeEngineItem(engine: Engine, { kind, names }: Item): Promise<boolean> {
  for (const name of names) {
    const isThere = async (): Promise<boolean> => (await engine.attempt([kind, "inspect", name])).code === 0;
    if ((await engine.attempt([kind, "rm", name], { timeoutSec: 600 })).code !== 0 && (await isThere()))
      return false;
  }
  return true;
}
