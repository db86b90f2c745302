import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/logger.ts";
import type { TrialRecord } from "../../core/records.ts";
import { spentIn } from "../../core/reducer.ts";
import { stoppingMessage } from "../local.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { type BlobStore, getJson, keysOf, StorageFailure } from "./blob-store.ts";
import { Collector } from "./collector.ts";
import { HeartbeatReader } from "./heartbeat.ts";
import { DEFAULT_QUEUE, type JobSpec } from "./job-spec.ts";
import { closeJob, type OpenJob, writeOpenJob } from "./open-job.ts";
import { Outage } from "./outage.ts";

/** `stopped` is from outside. Its workers may not know yet. */
export type JobStatus = { kind: "running" | "stopped" } | { kind: "ended"; stopReason: string | null };

/** What a client asks of Temporal. */
export interface Dispatcher {
  /** Starts the job, unless the server knows it. `spentUsd` is what the run has spent of its budget by then. */
  ensure(spec: JobSpec, spentUsd: () => number): Promise<JobStatus>;
  hasWorkers(queue: string): Promise<boolean>;
  stop(spec: JobSpec): Promise<void>;
  close(): Promise<void>;
}

export interface WatchOptions {
  out: string;
  store: RunFolder;
  dispatcher: Dispatcher;
  onFinished(record: TrialRecord): Promise<void>;
  signal?: AbortSignal;
  log: Logger;
}

const LOOK_EVERY_MS = 500;

/** `open` means that the job is still running, and the next `resume` collects its results. */
export type JobEnd = "finished" | "halted" | "open";

/** Starts a job. It is noted in the run folder first, so that `resume` finds it if this client dies. */
export function dispatch(
  spec: JobSpec,
  blobStore: BlobStore,
  publish: () => Promise<void>,
  watch: WatchOptions,
): Promise<JobEnd> {
  return unlessStorageFails(watch, async () => {
    writeOpenJob(watch.out, { ticket: spec, isPublished: false });
    await publish();
    writeOpenJob(watch.out, { ticket: spec, isPublished: true });
    return follow(spec, blobStore, watch);
  });
}

export function resumeJob(
  { ticket: spec, isPublished }: OpenJob,
  blobStore: BlobStore,
  watch: WatchOptions,
): Promise<JobEnd> {
  return unlessStorageFails(watch, async () => {
    if (isPublished) return follow(spec, blobStore, watch);
    await removeJob(spec, blobStore, watch);
    return "finished";
  });
}

function unlessStorageFails({ log }: WatchOptions, work: () => Promise<JobEnd>): Promise<JobEnd> {
  return work().catch((error) => {
    if (!(error instanceof StorageFailure)) throw error;
    log.warn(stoppingMessage(`${error.message}.`));
    return "open";
  });
}

/** Brings a job's results into the run folder until it ends, or the user stops it. */
async function follow(spec: JobSpec, blobStore: BlobStore, watch: WatchOptions): Promise<JobEnd> {
  const { store, dispatcher, signal, log } = watch;
  const collector = new Collector(blobStore, spec.job, store, watch.onFinished);
  const [server, storage, workers] = [
    new Outage("Temporal", log),
    new Outage("the storage", log),
    new Outage("a worker", log),
  ];
  const haveWorkersLeft = workersLeaving(spec, blobStore);
  let stopReason: string | null | undefined;
  const tell = (cause: string | null | undefined): void => {
    if (cause && !stopReason) log.warn(stoppingMessage(cause));
    stopReason ||= cause;
  };
  const look = async (): Promise<void> => {
    await collector.takeNews();
    tell(await getJson<string>(blobStore, keysOf(spec.job).stopKey));
  };

  await collector.takeAll(false);
  for (; !signal?.aborted; await sleep(LOOK_EVERY_MS)) {
    const status = await dispatcher
      .ensure(spec, () => spentIn(store.records()).usd)
      .then(server.over, server.lasts);
    await look().then(storage.over, (error) =>
      error instanceof StorageFailure ? storage.lasts(error) : Promise.reject(error),
    );
    if (status?.kind === "ended") tell(status.stopReason);
    if (status?.kind === "ended" || (status?.kind === "stopped" && (await haveWorkersLeft()))) {
      await collector.takeAll(true);
      await removeJob(spec, blobStore, watch);
      return stopReason ? "halted" : "finished";
    }
    if (status && !workers.wasEverOver) {
      const flag = spec.queue === DEFAULT_QUEUE ? "" : ` --queue ${spec.queue}`;
      if (await dispatcher.hasWorkers(spec.queue).catch(() => false)) workers.over(null);
      else workers.lasts(`start one with "holdout worker${flag}"`);
    }
  }
  return stop(spec, collector, watch);
}

/** The note is removed first, since a job whose storage is half cleared could not be resumed. */
async function removeJob({ job }: JobSpec, blobStore: BlobStore, { out, log }: WatchOptions): Promise<void> {
  closeJob(out);
  await blobStore
    .remove(keysOf(job).job)
    .then(() => blobStore.clear(job))
    .catch((error) => log.warn(`${messageOf(error)}. The run has all its results, so remove the rest.`));
}

async function stop(spec: JobSpec, collector: Collector, { dispatcher, log }: WatchOptions): Promise<JobEnd> {
  await dispatcher.stop(spec).catch((error) => {
    log.warn(
      `The job could not be stopped (${messageOf(error)}), so its workers may go on. "holdout resume" picks it up.`,
    );
  });
  await collector.takeAll(false);
  return "open";
}

/** Workers hear of a stop at their next heartbeat, log what they have spent, and leave. A dead one only falls silent. */
function workersLeaving({ job, silenceSec }: JobSpec, blobStore: BlobStore): () => Promise<boolean> {
  const heartbeats = new HeartbeatReader(blobStore, job);
  let heardAt = 0;
  return async () => {
    const { workers, news } = await heartbeats.read();
    if (news.length > 0) heardAt = Date.now();
    return workers === 0 || Date.now() > heardAt + silenceSec * 500;
  };
}
