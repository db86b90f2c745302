import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { type BlobStore, forEachKey, getJson, keysOf, putJson } from "./blob-store.ts";

/** One try at one phase of a trial, as Temporal has handed it to a worker. */
export interface Activity {
  id: string;
  /** Asks Temporal whether it is still this worker's. Rejects if there is no answer. */
  isOurs(): Promise<boolean>;
}

/** A worker's right to work on an activity. */
export interface Lease {
  /** Aborts once the activity has gone to another worker, or its run was stopped. */
  signal: AbortSignal;
  /** Waits for as long as the activity may have gone to another worker. Rejects if it has. */
  whenValid(): Promise<void>;
}

/** What a worker writes at each heartbeat. The time only makes each differ, so no two clocks are compared. */
interface HeartbeatNote {
  sentAt: number;
  activities: string[];
}

interface Held extends Activity {
  validUntil: number;
  lost: AbortController;
}

const BEATS_PER_TIMEOUT = 6;
/** A lease runs out well before the monitor can give its activity to another worker. */
const LEASE_SHARE = 2 / 3;

/**
 * One worker's heartbeat for one job. However many activities the worker has, a beat is one write to the blob store,
 * which the job's monitor reads, and one question to Temporal.
 */
export class Heartbeat {
  readonly #blobStore: BlobStore;
  readonly #job: string;
  readonly #key: string;
  readonly #timeoutMs: number;
  readonly #held = new Set<Held>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  #timer: NodeJS.Timeout | undefined;
  #beats = 0;

  constructor(blobStore: BlobStore, job: string, timeoutMs: number) {
    this.#blobStore = blobStore;
    this.#job = job;
    this.#key = `${keysOf(job).heartbeats}/${randomUUID()}`;
    this.#timeoutMs = timeoutMs;
  }

  get isIdle(): boolean {
    return this.#held.size === 0;
  }

  async during<Value>(activity: Activity, work: (lease: Lease) => Promise<Value>): Promise<Value> {
    const held: Held = { ...activity, validUntil: 0, lost: new AbortController() };
    const { signal } = held.lost;
    const whenValid = async (): Promise<void> => {
      signal.throwIfAborted();
      while (Date.now() > held.validUntil) await once(this.#events, "renewed", { signal });
    };
    this.#held.add(held);
    this.#timer ??= this.#start();
    try {
      // The network may have held the activity up until it had gone to another worker.
      await this.#renew([held], Date.now()).catch(() => {});
      await whenValid();
      return await work({ signal, whenValid });
    } finally {
      this.#held.delete(held);
    }
  }

  #start(): NodeJS.Timeout {
    this.#write([]).catch(() => {});
    // Beats do not wait for each other, since a connection can stay stuck long after the network is back.
    return setInterval(() => this.#beat(), this.#timeoutMs / BEATS_PER_TIMEOUT).unref();
  }

  #beat(): void {
    const held = [...this.#held].filter(({ lost }) => !lost.signal.aborted);
    // What fails is tried again at the next beat, and leases run out meanwhile.
    void Promise.allSettled(this.isIdle ? [this.#leave()] : [this.#write(held), this.#checkOne(held)]);
  }

  async #write(held: Held[]): Promise<void> {
    const note: HeartbeatNote = { sentAt: Date.now(), activities: held.map(({ id }) => id) };
    await putJson(this.#blobStore, this.#key, note);
    await this.#renew(held, note.sentAt);
  }

  /** A lease that has run out is renewed only if Temporal confirms it. */
  async #renew(held: Held[], from: number): Promise<void> {
    const isValid = ({ validUntil }: Held): boolean => Date.now() <= validUntil;
    const extend = (each: Held): void => {
      each.validUntil = Math.max(each.validUntil, from + this.#timeoutMs * LEASE_SHARE);
    };
    held.filter(isValid).forEach(extend);
    await forEachKey(held, async (each) => (isValid(each) || (await confirm(each))) && extend(each));
    this.#events.emit("renewed");
  }

  /** A worker loses its activities together, when it is taken for dead or the run stops. So one in turn stands for all. */
  async #checkOne(held: Held[]): Promise<void> {
    const sample = held[this.#beats++ % held.length];
    try {
      if (sample && !(await sample.isOurs()) && this.#held.has(sample)) await forEachKey(held, confirm);
    } catch {
      if (await this.#hasJobEnded()) held.forEach(giveUp);
    }
  }

  async #leave(): Promise<void> {
    clearInterval(this.#timer);
    this.#timer = undefined;
    await this.#blobStore.remove(this.#key);
    // A worker that was cut off may have written more since the client cleared the storage.
    if (await this.#hasJobEnded()) await this.#blobStore.clear(this.#job);
  }

  async #hasJobEnded(): Promise<boolean> {
    return !(await this.#blobStore.has(keysOf(this.#job).job));
  }
}

/** Reads a job's heartbeats, and tells which are new. */
export class HeartbeatReader {
  readonly #blobStore: BlobStore;
  readonly #folder: string;
  readonly #sentAt = new Map<string, number>();

  constructor(blobStore: BlobStore, job: string) {
    this.#blobStore = blobStore;
    this.#folder = keysOf(job).heartbeats;
  }

  /** How many workers have a heartbeat, dead ones included, and the heartbeats that were written since the last call. */
  async read(onProgress?: () => void): Promise<{ workers: number; news: HeartbeatNote[] }> {
    const workers = await this.#blobStore.list(this.#folder);
    const news: HeartbeatNote[] = [];
    await forEachKey(workers, async (worker) => {
      const note = await getJson<HeartbeatNote>(this.#blobStore, `${this.#folder}/${worker}`);
      onProgress?.();
      if (!note || note.sentAt === this.#sentAt.get(worker)) return;
      this.#sentAt.set(worker, note.sentAt);
      news.push(note);
    });
    return { workers: workers.length, news };
  }
}

async function confirm(held: Held): Promise<boolean> {
  const isOurs = !held.lost.signal.aborted && (await held.isOurs());
  if (!isOurs) giveUp(held);
  return isOurs;
}

function giveUp({ lost }: Held): void {
  lost.abort(new Error("it has gone to another worker, or its run was stopped"));
}
