import { contentMark, isWithin, type ListedFile, type StoredFile, type Upload } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Shell } from "../../core/sandbox.ts";
import type { ObjectStore } from "../../core/store.ts";
import type { Secrets } from "../../lib/secrets/secrets.ts";

export interface SizeLimits {
  file: number;
  total: number;
}

/** Sparse files would otherwise fill the disk from a few bytes. */
const DELIVERY_LIMITS: SizeLimits = { file: 2 * 2 ** 30, total: 16 * 2 ** 30 };
const MOST_NAMED = 20;

/** File times advance in ticks, so a file that was written this lately could change again under the same stamp. */
const TICK_MS = 20;

/** Judges and agents are shown parts of these folders, so their secrets are masked irreversibly. */
const MASKED_FOLDERS = [PATHS.agentLogs, PATHS.verifierLogs];

interface Recorded {
  listed: ListedFile;
  stored: StoredFile;
  readAt: number;
}

/** Copies a sandbox's files into the store. An entry that has not changed is not read again, and stays the same object. */
export class Recorder {
  readonly #shell: Shell;
  readonly #objects: ObjectStore;
  readonly #secrets: Secrets;
  readonly #leftOut = new Set<string>();
  readonly #known = new Map<string, Recorded>();

  constructor(shell: Shell, objects: ObjectStore, secrets: Secrets) {
    this.#shell = shell;
    this.#objects = objects;
    this.#secrets = secrets;
  }

  /** Some of the files that were over the limits since the last call. */
  takeLeftOut(): string[] {
    const paths = [...this.#leftOut].slice(0, MOST_NAMED);
    this.#leftOut.clear();
    return paths;
  }

  async record(listed: ListedFile[], limits: SizeLimits = DELIVERY_LIMITS): Promise<StoredFile[]> {
    const oversized = overLimits(listed, limits);
    for (const path of oversized) this.#leftOut.add(path);
    const files = oversized.size > 0 ? listed.filter(({ path }) => !oversized.has(path)) : listed;
    const stale = new Map<string, ListedFile & { kind: "file" }>();
    const readAt = Date.now();
    for (const file of files) {
      if (this.#isCurrent(file)) continue;
      if (file.kind === "file") stale.set(file.path, file);
      else this.#known.set(file.path, { listed: file, stored: file, readAt });
    }

    for await (const { path, content } of this.#shell.read([...stale.keys()])) {
      const isLog = MASKED_FOLDERS.some((folder) => isWithin(path, folder));
      const stored = await this.#objects.put(isLog ? this.#secrets.maskAll(content) : content);
      const file = stale.get(path);
      if (!file) continue;
      const { stamp: _stamp, diskBytes: _diskBytes, ...attributes } = file;
      this.#known.set(path, { listed: file, stored: { ...attributes, ...stored }, readAt });
    }
    // A file is unknown if a live process removed it between the listing and the reading.
    return files.map((file) => this.#knownAs(file)?.stored).filter((file) => file !== undefined);
  }

  #knownAs(file: ListedFile): Recorded | undefined {
    const known = this.#known.get(file.path);
    return known && isSameEntry(known.listed, file) ? known : undefined;
  }

  #isCurrent(file: ListedFile): boolean {
    const known = this.#knownAs(file);
    return known !== undefined && (file.kind !== "file" || Math.abs(known.readAt - file.mtimeMs) > TICK_MS);
  }
}

function isSameEntry(a: ListedFile, b: ListedFile): boolean {
  return (
    a === b ||
    (a.kind === b.kind &&
      contentMark(a) === contentMark(b) &&
      a.mtimeMs === b.mtimeMs &&
      a.mode === b.mode &&
      a.uid === b.uid &&
      a.gid === b.gid)
  );
}

/** The files to leave out to stay within the limits. The largest are left out first. */
function overLimits(listed: ListedFile[], limits: SizeLimits): Set<string> {
  const over = new Set<string>();
  const files = listed.filter((file) => file.kind === "file");
  if (files.reduce((sum, { size }) => sum + size, 0) <= Math.min(limits.file, limits.total)) return over;
  let total = 0;
  for (const { path, size } of files.sort((a, b) => a.size - b.size)) {
    total += size;
    if (size > limits.file || total > limits.total) over.add(path);
  }
  return over;
}

export function toUploads(files: StoredFile[], objects: ObjectStore): Upload[] {
  return files.map((file) =>
    file.kind === "file"
      ? { ...file, size: objects.sizeOf(file), open: () => objects.open(file.blob) }
      : file,
  );
}

/** The files below `folder`, named from there. */
export function relativeTo<File extends { path: string }>(folder: string, files: File[]): File[] {
  return files
    .filter(({ path }) => isWithin(path, folder))
    .map((file) => ({ ...file, path: file.path.slice(folder.length).replace(/^\//, "") }));
}
