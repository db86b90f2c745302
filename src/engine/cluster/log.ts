import type { StoredFile } from "../../core/files.ts";
import type { TrialEvent } from "../../core/records.ts";
import { type BlobStore, getJson } from "./blob-store.ts";

// Only the client writes a run's journal. A worker records what it did in one log for each trial.

/** What a worker would have done to the run folder, beside its events. `content` is base64. */
export type WorkerNote =
  | { type: "wrote"; step: string; name: string; content: string }
  | { type: "showed"; step: string; name: string; files: StoredFile[] }
  | { type: "warned"; warnings: string[] };

export type LogEntry = TrialEvent | WorkerNote;

export function isEvent(entry: LogEntry): entry is TrialEvent {
  return entry.type !== "wrote" && entry.type !== "showed" && entry.type !== "warned";
}

/** A piece of a log, which is never changed. Its name is its writer's and then its own number, so names sort in order. */
export interface Chunk {
  /** In a writer's first chunk: the earlier chunks that it continued from. */
  follows?: string[];
  /** The objects that were stored since the chunk before. */
  objects: string[];
  entries: LogEntry[];
}

export function isChunkName(name: string): boolean {
  return name.includes("_");
}

export function chunkName(writer: string, number: number): string {
  return `${writer}_${String(number).padStart(7, "0")}`;
}

/**
 * Whether a new writer has claimed the log, with an empty key of its own name, and not yet said which chunks it
 * continues from. The client takes nothing meanwhile, or it might take a late chunk that this writer has not seen.
 */
export function isChangingHands(names: string[]): boolean {
  return !isChunkName(names.toSorted().at(-1) ?? "_");
}

export class LogReader {
  readonly #blobStore: BlobStore;
  readonly #folder: string;
  readonly #chunks = new Map<string, Chunk>();

  constructor(blobStore: BlobStore, logs: string, trial: string) {
    this.#blobStore = blobStore;
    this.#folder = `${logs}/${trial}`;
  }

  names(): Promise<string[]> {
    return this.#blobStore.list(this.#folder);
  }

  /**
   * The valid chunks, in order: those that the latest writer continued from, and then its own. A worker that was
   * presumed dead may have written more, and those are ignored.
   */
  async current(names: string[]): Promise<string[]> {
    const [writer] = names.filter(isChunkName).sort().at(-1)?.split("_") ?? [];
    if (!writer) return [];
    const own: string[] = [];
    const present = new Set(names);
    // A listing that is made while chunks arrive can have a gap.
    while (present.has(chunkName(writer, own.length))) own.push(chunkName(writer, own.length));
    return [...((await this.read(chunkName(writer, 0))).follows ?? []), ...own];
  }

  async read(name: string): Promise<Chunk> {
    const chunk =
      this.#chunks.get(name) ?? (await getJson<Chunk>(this.#blobStore, `${this.#folder}/${name}`));
    if (!chunk) throw new Error(`${this.#folder}/${name} is missing from the run's storage`);
    if (chunk.follows) this.#chunks.set(name, chunk);
    return chunk;
  }
}
