import { setTimeout as sleep } from "node:timers/promises";
import { type BlobStore, forEachKey, keysOf } from "./blob-store.ts";
import { HeartbeatReader } from "./heartbeat.ts";

/** An activity that Temporal has handed to a worker, whether or not it arrived. */
export interface StartedActivity {
  id: string;
  /** Ends this try, so that its trial is handed out again. */
  fail(): Promise<void>;
}

export interface MonitorOptions {
  blobStore: BlobStore;
  job: string;
  timeoutMs: number;
  startedActivities(): Promise<StartedActivity[]>;
  /** Shows that the monitor itself is not cut off. */
  onProgress(): void;
  signal: AbortSignal;
}

const ROUNDS_PER_TIMEOUT = 3;

/**
 * Fails each started activity that no new heartbeat has named for a whole timeout. It counts its own rounds and not
 * the time, and starts anew after an error, so an outage of Temporal or the storage makes no worker count as dead.
 */
export async function monitorWorkers(options: MonitorOptions): Promise<never> {
  const { blobStore, job, timeoutMs, startedActivities, onProgress, signal } = options;
  const heartbeats = new HeartbeatReader(blobStore, job);
  let silentRounds = new Map<string, number>();
  for (;;) {
    const started = await startedActivities();
    // To a worker that looks at the wrong storage, every other would seem dead.
    if (!(await blobStore.has(keysOf(job).job)))
      throw new Error("This worker does not see the job's storage.");
    const named = new Set((await heartbeats.read(onProgress)).news.flatMap(({ activities }) => activities));
    silentRounds = new Map(
      started.map(({ id }) => [id, named.has(id) ? 0 : (silentRounds.get(id) ?? -1) + 1]),
    );
    const abandoned = started.filter(({ id }) => (silentRounds.get(id) ?? 0) >= ROUNDS_PER_TIMEOUT);
    await forEachKey(abandoned, (activity) => activity.fail().then(onProgress));
    onProgress();
    await sleep(timeoutMs / ROUNDS_PER_TIMEOUT, undefined, { signal });
    onProgress();
  }
}
