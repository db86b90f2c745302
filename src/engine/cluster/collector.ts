import { existsSync } from "node:fs";
import type { TrialRecord } from "../../core/records.ts";
import { groupBy } from "../../lib/groups.ts";
import { Memo } from "../../lib/memo.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { type BlobStore, forEachKey, keysOf, objectKey } from "./blob-store.ts";
import { type Chunk, isChangingHands, isChunkName, isEvent, LogReader, type WorkerNote } from "./log.ts";

/** Brings what workers have logged into the run folder, once, however often its client has died meanwhile. */
export class Collector {
  readonly #blobStore: BlobStore;
  readonly #job: string;
  readonly #store: RunFolder;
  readonly #onFinished: (record: TrialRecord) => Promise<void>;
  /** How many events of each chunk an earlier client put in the journal. */
  readonly #relayed: Map<string, number>;
  readonly #taken = new Map<string, Set<string>>();

  constructor(
    blobStore: BlobStore,
    job: string,
    store: RunFolder,
    onFinished: (record: TrialRecord) => Promise<void>,
  ) {
    this.#blobStore = blobStore;
    this.#job = job;
    this.#store = store;
    this.#onFinished = onFinished;
    this.#relayed = store.relayedFrom(job);
  }

  async takeNews(): Promise<void> {
    const { inbox } = keysOf(this.#job);
    const fetches = new Memo<void>();
    await forEachKey(await this.#blobStore.list(inbox), async (trial) => {
      // The inbox key is removed before reading, so that entries which arrive meanwhile are announced again.
      await this.#blobStore.remove(`${inbox}/${trial}`);
      const names = await this.#reader(trial).names();
      if (!isChangingHands(names)) await this.#take(trial, names, fetches);
    });
  }

  /** Looks at every log. Once the job has ended, it also takes the spend of work that was done twice. */
  async takeAll(hasEnded: boolean): Promise<void> {
    const fetches = new Memo<void>();
    const logs = groupBy(await this.#blobStore.list(keysOf(this.#job).logs), (key) =>
      key.replace(/\/.*/, ""),
    );
    await forEachKey(logs, async ([trial, keys]) => {
      const names = keys.map((key) => key.slice(trial.length + 1));
      if (!hasEnded && isChangingHands(names)) return;
      const taken = await this.#take(trial, names, fetches);
      for (const name of hasEnded ? names.filter((each) => isChunkName(each) && !taken.has(each)) : []) {
        const { entries } = await this.#reader(trial).read(name);
        const spent = entries.filter(isEvent).filter(({ type }) => type === "spent");
        const key = chunkKey(trial, name);
        if (!this.#relayed.has(key)) this.#store.relay(trial, spent, this.#job, key);
      }
    });
    // A trial may use a cached result of another trial whose log has not arrived yet.
    const shared = hasEnded && !this.#blobStore.isRunFolder ? await this.#blobStore.list("objects") : [];
    await this.#fetch(
      shared.map((key) => key.replace("/", "")),
      fetches,
    );
  }

  async #take(trial: string, names: string[], fetches: Memo<void>): Promise<Set<string>> {
    const taken = this.#taken.get(trial) ?? new Set();
    this.#taken.set(trial, taken);
    if (names.every((name) => taken.has(name))) return taken;
    const reader = this.#reader(trial);
    for (const name of (await reader.current(names)).filter((each) => !taken.has(each))) {
      await this.#apply(trial, name, await reader.read(name), fetches);
      taken.add(name);
    }
    return taken;
  }

  async #apply(trial: string, name: string, { objects, entries }: Chunk, fetches: Memo<void>): Promise<void> {
    const shown = entries.flatMap((entry) => (entry.type === "showed" ? entry.files : []));
    await this.#fetch(
      [...objects, ...shown.flatMap((file) => (file.kind === "file" ? file.blob : []))],
      fetches,
    );
    for (const entry of entries) if (!isEvent(entry)) await this.#do(trial, entry);
    const key = chunkKey(trial, name);
    const events = entries.filter(isEvent).slice(this.#relayed.get(key) ?? 0);
    this.#store.relay(trial, events, this.#job, key);
    if (events.some(({ type }) => type === "finished"))
      await this.#onFinished(this.#store.trial(trial).record);
  }

  async #do(trial: string, note: WorkerNote): Promise<void> {
    const { record, folder } = this.#store.trial(trial);
    if (note.type === "warned") return this.#store.plan([{ ...record.plan, warnings: note.warnings }]);
    if (!record.plan.steps.includes(note.step) || note.name.split("/").includes(".."))
      throw new Error(`A worker named ${note.step}/${note.name}, which is no file of the trial ${trial}`);
    await (note.type === "showed"
      ? folder(note.step).show(note.name, note.files)
      : folder(note.step).write(note.name, Buffer.from(note.content, "base64")));
  }

  async #fetch(blobs: string[], fetches: Memo<void>): Promise<void> {
    const { objects } = this.#store;
    const missing = blobs.filter((blob) => !existsSync(objects.pathOf(blob)));
    if (missing.length === 0) return;
    await forEachKey(missing, (blob) =>
      fetches.get(blob, async () => {
        const content = await this.#blobStore.get(objectKey(blob));
        if (!content || (await objects.put(content)).blob !== blob)
          throw new Error(`${objectKey(blob)} is missing from the run's storage, or damaged`);
      }),
    );
    await objects.flush();
  }

  #reader(trial: string): LogReader {
    return new LogReader(this.#blobStore, keysOf(this.#job).logs, trial);
  }
}

/** The logs of different trials have chunks of the same name. */
function chunkKey(trial: string, name: string): string {
  return `${trial}/${name}`;
}
