import { createHash, randomUUID } from "node:crypto";
import { appendFileSync, chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { InfrastructureError } from "../../core/errors.ts";
import type { Bytes, StoredContent } from "../../core/files.ts";
import type { ObjectStore } from "../../core/store.ts";
import { readChunks } from "../../lib/os/folders.ts";

/** Content up to this size is hashed in memory, so that what is already stored costs no write. */
const SPILL_AT = 2 ** 20;

const SYNCS_AT_ONCE = 64;

async function sync(path: string): Promise<void> {
  const file = await open(path, "r");
  await file.sync().finally(() => file.close());
}

export class FolderObjects implements ObjectStore {
  readonly #root: string;

  readonly #ensureSpace: (bytes: number) => void;
  readonly #unsynced = new Set<string>();
  /** The objects that this process has written, or has found to match their digests. */
  readonly #intact = new Set<string>();
  #flushed: Promise<void> = Promise.resolve();

  /** Opens the store for reading only. A process without the run's lock must not delete its temporary files. */
  static toRead(root: string): FolderObjects {
    return new FolderObjects(root, () => {}, "to read");
  }

  constructor(root: string, ensureSpace: (bytes: number) => void, mode?: "to read") {
    this.#root = root;
    this.#ensureSpace = ensureSpace;
    if (mode) return;
    mkdirSync(root, { recursive: true });
    for (const name of readdirSync(root)) if (name.startsWith("draft-")) rmSync(join(root, name));
  }

  flush(): Promise<void> {
    // One after another, so that a caller also waits for objects of its own that an earlier flush took.
    const syncAll = async (): Promise<void> => {
      const paths = [...this.#unsynced];
      for (let at = 0; at < paths.length; at += SYNCS_AT_ONCE)
        await Promise.all(paths.slice(at, at + SYNCS_AT_ONCE).map(sync));
      for (const path of paths) this.#unsynced.delete(path);
    };
    this.#flushed = this.#flushed.then(syncAll, syncAll);
    return this.#flushed;
  }

  pathOf(blob: string): string {
    if (!/^[0-9a-f]{64}$/.test(blob)) throw new Error(`"${blob}" is not the name of a stored object.`);
    return join(this.#root, blob.slice(0, 2), blob.slice(2));
  }

  async put(content: Bytes): Promise<{ blob: string; size: number }> {
    const hash = createHash("sha256");
    const draft = join(this.#root, `draft-${randomUUID()}`);
    let pending: Buffer[] = [];
    let size = 0;
    let spilled = 0;
    const spill = (): void => {
      this.#ensureSpace(size - spilled);
      appendFileSync(draft, Buffer.concat(pending));
      pending = [];
      spilled = size;
    };
    try {
      for await (const chunk of content) {
        hash.update(chunk);
        pending.push(chunk);
        size += chunk.length;
        if (size - spilled > SPILL_AT) spill();
      }
      const blob = hash.digest("hex");
      const path = this.pathOf(blob);
      if (!this.#isIntact(blob)) {
        spill();
        chmodSync(draft, 0o444);
        mkdirSync(dirname(path), { recursive: true });
        renameSync(draft, path);
        this.#unsynced.add(path).add(dirname(path));
        this.#intact.add(blob);
      }
      return { blob, size };
    } finally {
      if (spilled > 0) rmSync(draft, { force: true });
    }
  }

  *open(blob: string): Iterable<Buffer> {
    const path = this.pathOf(blob);
    if (!this.#isIntact(blob))
      throw new InfrastructureError(
        "HARNESS_ERROR",
        `${path}: this stored object ${existsSync(path) ? "does not match its digest" : "is missing"}. Restore it from a copy of the run, or run the trial again in a new folder.`,
      );
    yield* readChunks(path);
  }

  sizeOf({ size }: StoredContent): number {
    return size;
  }

  #isIntact(blob: string): boolean {
    const path = this.pathOf(blob);
    if (!existsSync(path)) return false;
    if (this.#intact.has(blob)) return true;
    const hash = createHash("sha256");
    for (const chunk of readChunks(path)) hash.update(chunk);
    if (hash.digest("hex") === blob) this.#intact.add(blob);
    return this.#intact.has(blob);
  }

  async putJson(value: unknown): Promise<string> {
    return (await this.put([Buffer.from(JSON.stringify(value))])).blob;
  }

  async getJson<Value>(blob: string): Promise<Value> {
    return JSON.parse(String(Buffer.concat([...this.open(blob)])));
  }
}
