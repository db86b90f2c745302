import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { InputError } from "../../core/errors.ts";
import type { Folder } from "../../core/files.ts";
import { digestOf } from "../../lib/digest.ts";
import { Memo } from "../../lib/memo.ts";
import { packUploads } from "../../lib/os/archive.ts";
import { cachedFolder, withScratch } from "../../lib/os/cache.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { unpackRepository } from "../../lib/os/unpack.ts";
import { isObject } from "../../lib/parse/json.ts";
import { isCommon, isSetting, longestFirst, type Secret } from "../../lib/secrets/rules.ts";
import { type BlobStore, getJson, keysOf, putJson } from "./blob-store.ts";

/** Stands for the value of a worker's variable. No variable can hold a NUL. */
const BLANK = /\0(\w+)\0/g;

interface Edits {
  folder(folder: Folder): Promise<Folder>;
  /** `name` is that of a variable or a header. A command has none. */
  text(text: string, name?: string): string;
}

const VARIABLES = ["env", "headers"];
const COMMANDS = ["spec", "extends", "command", "flags", "args", "url"];

/** A copy of plain data, with each of its folders, variables, headers and commands edited. */
async function edited<Value>(value: Value, edits: Edits): Promise<Value> {
  const folders: Folder[] = [];
  const edit = (item: unknown, name?: string): unknown =>
    typeof item === "string" ? edits.text(item, name) : item;
  const copy = JSON.parse(JSON.stringify(value), (key, item) => {
    if (COMMANDS.includes(key)) return Array.isArray(item) ? item.map((each) => edit(each)) : edit(item);
    if (!isObject(item)) return item;
    if (typeof item.path === "string" && typeof item.digest === "string")
      folders.push(item as unknown as Folder);
    if (!VARIABLES.includes(key)) return item;
    return Object.fromEntries(Object.entries(item).map(([name, text]) => [name, edit(text, name)]));
  });
  for (const folder of folders) Object.assign(folder, await edits.folder(folder));
  return copy;
}

/** Puts tasks and agents in a blob store: each folder once, and the name of each secret in place of its value. */
export class TaskBundler {
  readonly #blobStore: BlobStore;
  readonly #keys: ReturnType<typeof keysOf>;
  readonly #secrets: Secret[];
  readonly #folders = new Memo<void>();

  constructor(blobStore: BlobStore, job: string, secrets: Secret[]) {
    this.#blobStore = blobStore;
    this.#keys = keysOf(job);
    this.#secrets = longestFirst([...new Map(secrets.map((each) => [each.value, each])).values()]);
  }

  /** Resolves to the digest that `unpack` takes. */
  async pack(value: object): Promise<string> {
    const packed = await edited(value, {
      folder: async (folder) => {
        await this.#folders.get(folder.digest, () => this.#putFolder(folder));
        return { ...folder, path: "" };
      },
      text: (text, name) => this.#blanked(text, name),
    });
    const digest = digestOf(packed);
    await putJson(this.#blobStore, this.#keys.task(digest), packed);
    return digest;
  }

  #blanked(text: string, holder: string | undefined): string {
    return this.#secrets.reduce((rest, { name, value }) => {
      const isHeld = isCommon(value)
        ? rest === value && holder !== undefined && !isSetting(holder, value)
        : rest.includes(value);
      return isHeld ? rest.replaceAll(value, `\0${name}\0`) : rest;
    }, text);
  }

  #putFolder(folder: Folder): Promise<void> {
    return withScratch(async (scratch) => {
      const file = join(scratch, "folder.tar.gz");
      await pipeline(
        packUploads(uploadsOf(folder, "folder")),
        createGzip({ level: 1 }),
        createWriteStream(file),
      );
      await this.#blobStore.put(this.#keys.folder(folder.digest), { file });
    });
  }
}

/**
 * Takes tasks and agents out of a blob store, with their folders in this machine's cache and its own secrets filled
 * in.
 */
export class TaskUnbundler {
  readonly #blobStore: BlobStore;
  readonly #keys: ReturnType<typeof keysOf>;
  readonly #env: NodeJS.ProcessEnv;
  readonly #folders = new Memo<string>("forget failures");

  constructor(blobStore: BlobStore, job: string, env: NodeJS.ProcessEnv) {
    this.#blobStore = blobStore;
    this.#keys = keysOf(job);
    this.#env = env;
  }

  async unpack<Value>(digest: string): Promise<{ value: Value; secrets: Secret[] }> {
    const secrets: Secret[] = [];
    const fill = (_blank: string, variable: string): string => {
      const secret = this.#env[variable];
      if (secret === undefined)
        throw new InputError(
          `${variable} is a secret, so it does not travel, and is not set here. Export it.`,
        );
      secrets.push({ name: variable, value: secret });
      return secret;
    };
    const packed = await getJson<Value>(this.#blobStore, this.#keys.task(digest));
    if (!packed) throw new Error(`${this.#keys.task(digest)} is missing from the run's storage`);
    const value = await edited(packed, {
      folder: async (folder) => ({ ...folder, path: await this.#folderOf(folder.digest) }),
      text: (text) => text.replace(BLANK, fill),
    });
    return { value, secrets };
  }

  #folderOf(digest: string): Promise<string> {
    const fill = async (folder: string): Promise<void> => {
      const archive = await this.#blobStore.get(this.#keys.folder(digest));
      if (!archive) throw new Error(`${this.#keys.folder(digest)} is missing from the run's storage`);
      await unpackRepository(archive, folder);
    };
    return this.#folders.get(digest, () => cachedFolder("tasks", digestOf(digest), fill));
  }
}
