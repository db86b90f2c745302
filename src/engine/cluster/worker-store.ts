import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { TrialEvent, TrialRecord } from "../../core/records.ts";
import { applyEvent } from "../../core/reducer.ts";
import type { Log, StepFolder, TrialStore } from "../../core/store.ts";
import type { Secrets } from "../../lib/secrets/secrets.ts";
import { maskEvent } from "../store/mask-event.ts";
import { DiskStepFolder } from "../store/step-folder.ts";
import { BlobObjects } from "./blob-objects.ts";
import { type BlobStore, keysOf, putJson } from "./blob-store.ts";
import type { WorkItem } from "./job.ts";
import type { Assignment } from "./job-spec.ts";
import { type Chunk, chunkName, isEvent, type LogEntry, LogReader } from "./log.ts";

export interface WorkerStoreOptions extends Pick<Assignment, "job" | "writer" | "isRetry"> {
  blobStore: BlobStore;
  item: WorkItem;
  secrets: Secrets;
  /** A folder of this machine that lasts as long as the store. */
  scratch: string;
  /** Is called when the storage refuses a request. That is not the trial's outcome, so the trial must stop and be retried. */
  onFailure(error: unknown): void;
}

/** A trial's store on a worker. It writes events to the trial's log in order, each after the objects that it names. */
export class WorkerStore implements TrialStore {
  readonly record: TrialRecord;
  readonly objects: BlobObjects;
  /** Whether this job has done nothing to the trial yet. */
  readonly isFirst: boolean;
  readonly #options: WorkerStoreOptions;
  readonly #follows: string[];
  readonly #unsent: LogEntry[] = [];
  #chunks = 0;
  #sent: Promise<void> = Promise.resolve();

  /** Goes on from all that earlier phases, and workers that died, have logged. */
  static async open(options: WorkerStoreOptions): Promise<WorkerStore> {
    const { blobStore, item, writer, isRetry } = options;
    const [{ logs }, trial] = [keysOf(options.job), item.record.plan.id];
    if (isRetry) await blobStore.put(`${logs}/${trial}/${writer}`, Buffer.alloc(0));
    const reader = new LogReader(blobStore, logs, trial);
    const follows = await reader.current(await reader.names());
    const events: TrialEvent[] = [];
    for (const name of follows) events.push(...(await reader.read(name)).entries.filter(isEvent));
    for (const event of events) applyEvent(item.record, event);
    const store = new WorkerStore(options, follows, events.length === 0);
    if (isRetry) await store.#send();
    return store;
  }

  private constructor(options: WorkerStoreOptions, follows: string[], isFirst: boolean) {
    this.#options = options;
    this.#follows = follows;
    this.record = options.item.record;
    this.isFirst = isFirst;
    this.objects = new BlobObjects(options.blobStore, join(options.scratch, "objects"), this.#fail);
  }

  append(event: TrialEvent): void {
    const masked = maskEvent(event, this.#options.secrets);
    applyEvent(this.record, masked);
    this.tell(masked);
  }

  tell(entry: LogEntry): void {
    if (this.#unsent.push(entry) > 1) return;
    this.#sent = this.#sent.then(() => this.#send().catch(this.#fail));
    this.#sent.catch(() => {});
  }

  /** Resolves once the blob store has every event so far. */
  async readyForWork(): Promise<void> {
    await Promise.all([this.#sent, this.objects.uploaded()]);
  }

  folder(step: string): StepFolder {
    const { secrets, scratch, item } = this.#options;
    const write = (name: string, bytes: Buffer): void =>
      this.tell({ type: "wrote", step, name, content: bytes.toString("base64") });
    const openLog = (name: string): Log => {
      const log = new DiskStepFolder(join(scratch, "logs"), this.objects.staged, secrets, () => {}).openLog(
        name,
      );
      const close = (): void => {
        log.close();
        write(name, readFileSync(join(scratch, "logs", name)));
      };
      return { write: log.write, close };
    };
    return {
      openLog,
      write: async (name, text) => write(name, secrets.mask(Buffer.from(text))),
      show: async (name, files) => this.tell({ type: "showed", step, name, files }),
      read: async (name) => item.questions?.find((question) => question.step === step)?.texts[name] ?? null,
    };
  }

  async #send(): Promise<void> {
    const { blobStore, job, writer } = this.#options;
    const [{ logs, inbox }, trial] = [keysOf(job), this.record.plan.id];
    // Writes that are made in one tick, such as a step's files and its delivery, go into one chunk.
    await new Promise(setImmediate);
    const entries = this.#unsent.splice(0);
    await this.objects.flush();
    await this.objects.uploaded();
    const follows = this.#chunks === 0 ? this.#follows : undefined;
    const chunk: Chunk = { follows, objects: this.objects.takeSent(), entries };
    await putJson(blobStore, `${logs}/${trial}/${chunkName(writer, this.#chunks++)}`, chunk);
    await blobStore.put(`${inbox}/${trial}`, Buffer.alloc(0));
  }

  readonly #fail = (error: unknown): never => {
    this.#options.onFailure(error);
    throw error;
  };
}
