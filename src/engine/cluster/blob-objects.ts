import { existsSync } from "node:fs";
import type { Bytes, StoredContent } from "../../core/files.ts";
import type { ObjectStore } from "../../core/store.ts";
import { gather } from "../../lib/streams.ts";
import { FolderObjects } from "../store/objects.ts";
import { type BlobStore, forEachKey, objectKey } from "./blob-store.ts";

/** The uploads that any trial of this worker has under way to each blob store. */
const UPLOADS = new WeakMap<BlobStore, Set<Promise<void>>>();

/** Objects that are hashed in a folder of this machine, and kept in the blob store. */
export class BlobObjects implements ObjectStore {
  readonly staged: FolderObjects;
  readonly #blobStore: BlobStore;
  readonly #onFailure: (error: unknown) => never;
  readonly #seen = new Set<string>();
  readonly #unsent: string[] = [];
  readonly #sent: string[] = [];
  readonly #uploads: Set<Promise<void>>;
  #uploaded: Promise<void> = Promise.resolve();

  constructor(blobStore: BlobStore, folder: string, onFailure: (error: unknown) => never) {
    this.#blobStore = blobStore;
    this.#onFailure = onFailure;
    this.#uploads = UPLOADS.get(blobStore) ?? new Set();
    UPLOADS.set(blobStore, this.#uploads);
    this.staged = new FolderObjects(folder, () => {});
  }

  async put(content: Bytes): Promise<{ blob: string; size: number }> {
    const stored = await this.staged.put(content);
    if (!this.#seen.has(stored.blob)) this.#unsent.push(stored.blob);
    this.#seen.add(stored.blob);
    return stored;
  }

  async *open(blob: string): AsyncIterable<Buffer> {
    // A damaged object is stored under its real digest, so opening it fails as if it were missing.
    if (!existsSync(this.staged.pathOf(blob))) await this.#stage(blob).catch(this.#onFailure);
    yield* this.staged.open(blob);
  }

  async #stage(blob: string): Promise<void> {
    const get = (): Promise<Bytes | undefined> => this.#blobStore.get(objectKey(blob));
    // It may be another trial's cached result, and still on its way.
    const content = (await get()) ?? (await Promise.allSettled(this.#uploads).then(get));
    if (content) await this.staged.put(content);
  }

  sizeOf({ size }: StoredContent): number {
    return size;
  }

  /**
   * Only starts the upload, which the trial's log waits for. If the trial waited, a slow storage would take its agent's
   * time, or give more to the processes that the agent left.
   */
  async flush(): Promise<void> {
    const send = async (blob: string): Promise<void> => {
      const key = objectKey(blob);
      if (!(await this.#blobStore.has(key)))
        await this.#blobStore.put(key, { file: this.staged.pathOf(blob) });
      this.#sent.push(blob);
    };
    const upload = this.#uploaded.then(() => forEachKey(this.#unsent.splice(0), send).catch(this.#onFailure));
    this.#uploaded = upload;
    this.#uploads.add(upload);
    upload.catch(() => {}).then(() => this.#uploads.delete(upload));
  }

  /** Resolves once the blob store has all that was flushed. */
  uploaded(): Promise<void> {
    return this.#uploaded;
  }

  /** Those that have reached the blob store since the last call. */
  takeSent(): string[] {
    return this.#sent.splice(0);
  }

  async putJson(value: unknown): Promise<string> {
    return (await this.put([Buffer.from(JSON.stringify(value))])).blob;
  }

  async getJson<Value>(blob: string): Promise<Value> {
    return JSON.parse(String(await gather(this.open(blob))));
  }
}
