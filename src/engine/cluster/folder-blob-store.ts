import { randomUUID } from "node:crypto";
import { constants, existsSync, rmdirSync } from "node:fs";
import { copyFile, mkdir, open, readdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Bytes } from "../../core/files.ts";
import { readChunks } from "../../lib/os/folders.ts";
import { quietly } from "../../lib/quietly.ts";
import { type BlobStore, JOBS, keysOf } from "./blob-store.ts";

const DRAFT = /\.draft-[\w-]{36}$/;

/** The run folder itself, which every worker has at the same path. */
export class FolderBlobStore implements BlobStore {
  readonly isRunFolder = true;
  readonly #root: string;

  constructor(root: string) {
    this.#root = root;
  }

  async put(key: string, content: Buffer | { file: string }): Promise<void> {
    const path = join(this.#root, key);
    const draft = `${path}.draft-${randomUUID()}`;
    await mkdir(dirname(path), { recursive: true });
    try {
      await ("file" in content
        ? copyFile(content.file, draft, constants.COPYFILE_FICLONE)
        : writeFile(draft, content));
      const file = await open(draft, "r");
      await file.sync().finally(() => file.close());
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
  }

  async get(key: string): Promise<Bytes | undefined> {
    return (await this.has(key)) ? readChunks(join(this.#root, key)) : undefined;
  }

  async has(key: string): Promise<boolean> {
    return existsSync(join(this.#root, key));
  }

  async list(folder: string): Promise<string[]> {
    if (!(await this.has(folder))) return [];
    const keys: string[] = [];
    for (const entry of await readdir(join(this.#root, folder), { withFileTypes: true })) {
      const { name } = entry;
      if (entry.isDirectory())
        keys.push(...(await this.list(`${folder}/${name}`)).map((key) => `${name}/${key}`));
      else if (!DRAFT.test(name)) keys.push(name);
    }
    return keys;
  }

  remove(key: string): Promise<void> {
    return rm(join(this.#root, key), { force: true });
  }

  async clear(job: string): Promise<void> {
    await rm(join(this.#root, keysOf(job).root), { recursive: true, force: true, maxRetries: 3 });
    quietly(() => rmdirSync(join(this.#root, JOBS)));
  }
}
