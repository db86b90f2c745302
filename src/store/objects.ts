import { createHash, randomUUID } from "node:crypto";
import { appendFileSync, chmodSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Bytes } from "../core/files.ts";
import type { ObjectStore } from "../core/store.ts";
import { readChunks } from "../machine/folders.ts";

/** Content up to this size is hashed in memory, so that what is already stored costs no write. */
const SPILL_AT = 2 ** 20;

export class FolderObjects implements ObjectStore {
  readonly #root: string;

  constructor(root: string) {
    this.#root = root;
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
      if (!existsSync(path)) {
        spill();
        // Read-only, since the files that a person opens in a trial's folder are links to these.
        chmodSync(draft, 0o444);
        mkdirSync(dirname(path), { recursive: true });
        renameSync(draft, path);
      }
      return { blob, size };
    } finally {
      if (spilled > 0) rmSync(draft, { force: true });
    }
  }

  open(blob: string): Bytes {
    return readChunks(this.pathOf(blob));
  }

  async putJson(value: unknown): Promise<string> {
    return (await this.put([Buffer.from(JSON.stringify(value))])).blob;
  }

  async getJson<Value>(blob: string): Promise<Value> {
    return JSON.parse(await readFile(this.pathOf(blob), "utf8"));
  }
}
