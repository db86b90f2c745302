import { isWithin, type ListedFile, type StoredFile, type Upload } from "../core/files.ts";
import { PATHS } from "../core/paths.ts";
import type { Shell } from "../core/sandbox.ts";
import type { Secrets } from "../core/secrets.ts";
import type { ObjectStore } from "../core/store.ts";

/** A larger file is left out. A sparse one would otherwise fill the disk from a few bytes. */
const LARGEST_FILE = 2 * 2 ** 30;

const MASKED_FOLDERS = [PATHS.agentLogs, PATHS.agentState, PATHS.verifierLogs];

/** Copies a sandbox's files into the store. It reads a file again only if it has changed. */
export class Recorder {
  readonly #shell: Shell;
  readonly #objects: ObjectStore;
  readonly #secrets: Secrets;
  readonly #known = new Map<string, { stamp: string; blob: string; size: number }>();

  constructor(shell: Shell, objects: ObjectStore, secrets: Secrets) {
    this.#shell = shell;
    this.#objects = objects;
    this.#secrets = secrets;
  }

  async record(listed: ListedFile[], largest: number = LARGEST_FILE): Promise<StoredFile[]> {
    const files = listed.filter((file) => file.kind !== "file" || file.size <= largest);
    const stale = new Map<string, string>();
    for (const file of files)
      if (file.kind === "file" && this.#known.get(file.path)?.stamp !== file.stamp)
        stale.set(file.path, file.stamp);

    for await (const { path, content } of this.#shell.read([...stale.keys()])) {
      const isLog = MASKED_FOLDERS.some((folder) => isWithin(path, folder));
      const stored = await this.#objects.put(isLog ? this.#secrets.maskAll(content) : content);
      this.#known.set(path, { ...stored, stamp: stale.get(path) ?? "" });
    }
    return files.flatMap((file): StoredFile[] => {
      if (file.kind !== "file") return [file];
      const { stamp, ...attributes } = file;
      const known = this.#known.get(file.path);
      // Otherwise a live process removed it between the listing and the reading.
      return known?.stamp === stamp ? [{ ...attributes, blob: known.blob, size: known.size }] : [];
    });
  }
}

export function toUploads(files: StoredFile[], objects: ObjectStore): Upload[] {
  return files.map((file) =>
    file.kind === "file" ? { ...file, open: () => objects.open(file.blob) } : file,
  );
}

/** The files below `folder`, named from there. */
export function relativeTo<File extends { path: string }>(folder: string, files: File[]): File[] {
  return files
    .filter(({ path }) => isWithin(path, folder))
    .map((file) => ({ ...file, path: file.path.slice(folder.length).replace(/^\//, "") }));
}
