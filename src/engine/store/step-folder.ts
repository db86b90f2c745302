import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, type StoredFile } from "../../core/files.ts";
import type { Log, StepFolder } from "../../core/store.ts";
import { linksLast } from "../../lib/os/folders.ts";
import type { Secrets } from "../../lib/secrets/secrets.ts";
import { Tail } from "../../lib/streams.ts";
import type { FolderObjects } from "./objects.ts";

const LOG_HEAD = 24 * 2 ** 20;
const LOG_TAIL = 8 * 2 ** 20;
const LARGEST_TEXT = 256 * 2 ** 20;

export class DiskStepFolder implements StepFolder {
  readonly #path: string;
  readonly #objects: FolderObjects;
  readonly #secrets: Secrets;
  readonly #ensureSpace: (bytes?: number) => void;

  constructor(path: string, objects: FolderObjects, secrets: Secrets, ensureSpace: (bytes?: number) => void) {
    this.#path = path;
    this.#ensureSpace = ensureSpace;
    ensureSpace();
    this.#objects = objects;
    this.#secrets = secrets;
    mkdirSync(path, { recursive: true });
  }

  async write(name: string, text: string | Buffer): Promise<void> {
    const path = join(this.#path, name);
    this.#ensureSpace(text.length);
    mkdirSync(dirname(path), { recursive: true });
    // `show` may have put a link or a folder here.
    rmSync(path, { recursive: true, force: true });
    writeFileSync(path, this.#secrets.mask(Buffer.from(text)));
  }

  async read(name: string): Promise<string | null> {
    const path = join(this.#path, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= LARGEST_TEXT ? readFileSync(path, "utf8") : null;
  }

  openLog(name: string): Log {
    const file = openSync(join(this.#path, name), "w");
    const masked = this.#secrets.stream();
    const tail = new Tail(LOG_TAIL);
    let written = 0;
    const append = (chunk: Buffer): void => {
      try {
        writeFileSync(file, chunk);
      } catch {
        // A failed write of a log must neither fail the turn nor use up the disk reserve.
      }
    };
    const keep = (chunk: Buffer): void => {
      if (written >= LOG_HEAD) tail.push(chunk);
      else append(chunk);
      written += chunk.length;
    };
    return {
      write: (chunk) => keep(masked.push(chunk)),
      close() {
        keep(masked.flush());
        append(tail.bytes());
        closeSync(file);
      },
    };
  }

  async show(name: string, files: StoredFile[]): Promise<void> {
    const root = join(this.#path, name);
    rmSync(root, { recursive: true, force: true });
    for (const file of linksLast(files)) {
      const path = join(root, file.path);
      if (path === root || !isWithin(path, root)) continue;
      try {
        this.#place(file, path, root);
      } catch (error) {
        // Two entries have the same path, or this file system cannot hold the name. The object store still has both.
        if (!/^(EEXIST|ENOTDIR|ENAMETOOLONG|EILSEQ)$/.test((error as NodeJS.ErrnoException).code ?? ""))
          throw error;
      }
    }
  }

  #place(file: StoredFile, path: string, root: string): void {
    mkdirSync(file.kind === "directory" ? path : dirname(path), { recursive: true });
    // A link that leaves the folder would show a reader the host's files as if they were the agent's.
    if (
      file.kind === "symlink" &&
      !file.target.startsWith("/") &&
      isWithin(join(dirname(path), file.target), root)
    )
      symlinkSync(file.target, path);
    if (file.kind !== "file") return;
    this.#ensureSpace(file.size);
    // A hard link would let an editor change the store. Where the disk can, the copy shares its blocks.
    copyFileSync(this.#objects.pathOf(file.blob), path, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    chmodSync(path, file.mode & 0o100 ? 0o755 : 0o644);
  }
}
