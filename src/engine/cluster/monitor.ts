import { setTimeout as sleep } from "node:timers/promises";
import { type BlobStore, forEachKey, getJson, keysOf } from "./blob-store.ts";
import type { HeartbeatNote } from "./heartbeat.ts";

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
  const { timeoutMs, startedActivities, onProgress, signal } = options;
  const lastBeats = new Map<string, number>();
  let silentRounds = new Map<string, number>();
  for (;;) {
    const started = await startedActivities();
    const named = await newlyNamed(options, lastBeats);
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

/** The activities in the heartbeats that were written since `lastBeats`, which it brings up to date. */
async function newlyNamed(
  { blobStore, job, onProgress }: MonitorOptions,
  lastBeats: Map<string, number>,
): Promise<Set<string>> {
  const keys = keysOf(job);
  // To a worker that looks at the wrong storage, every other would seem dead.
  if (!(await blobStore.has(keys.job))) throw new Error("This worker does not see the job's storage.");
  const named = new Set<string>();
  await forEachKey(await blobStore.list(keys.heartbeats), async (worker) => {
    const note = await getJson<HeartbeatNote>(blobStore, `${keys.heartbeats}/${worker}`);
    onProgress();
    if (!note || note.sentAt === lastBeats.get(worker)) return;
    lastBeats.set(worker, note.sentAt);
    for (const id of note.activities) named.add(id);
  });
  return named;
}
