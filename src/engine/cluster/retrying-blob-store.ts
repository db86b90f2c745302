import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "../../core/logger.ts";
import { type BlobStore, StorageFailure } from "./blob-store.ts";
import { Outage } from "./outage.ts";

const PAUSE_MS = 1000;

/** Waits out an outage of the storage, since a trial that failed on it would pay for its turn again. */
export function retrying(blobStore: BlobStore, log: Logger): BlobStore {
  const outage = new Outage("the storage", log);
  const retry = async <Value>(request: () => Promise<Value>): Promise<Value> => {
    for (; ; await sleep(PAUSE_MS)) {
      try {
        return outage.over(await request());
      } catch (error) {
        if (!(error instanceof StorageFailure && error.isOutage)) throw error;
        outage.lasts(error);
      }
    }
  };
  return {
    isRunFolder: blobStore.isRunFolder,
    put: (key, content) => retry(() => blobStore.put(key, content)),
    get: (key) => retry(() => blobStore.get(key)),
    has: (key) => retry(() => blobStore.has(key)),
    list: (folder) => retry(() => blobStore.list(folder)),
    remove: (key) => retry(() => blobStore.remove(key)),
    clear: (job) => retry(() => blobStore.clear(job)),
  };
}
