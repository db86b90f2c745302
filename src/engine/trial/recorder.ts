import {
  isWithin,
  type ListedFile,
  type StoredContent,
  type StoredFile,
  type Upload,
} from "../../core/files.ts";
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

/** Copies a sandbox's files into the store. It reads a file again only if it has changed. */
export class Recorder {
  readonly #shell: Shell;
  readonly #objects: ObjectStore;
  readonly #secrets: Secrets;
  readonly #leftOut = new Set<string>();
  readonly #known = new Map<string, { stamp: string; stored: StoredContent; readAt: number }>();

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
    const files = listed.filter(({ path }) => !oversized.has(path));
    const stale = new Map<string, string>();
    for (const file of files)
      if (file.kind === "file" && !this.#isCurrent(file)) stale.set(file.path, file.stamp);

    const readAt = Date.now();
    for await (const { path, content } of this.#shell.read([...stale.keys()])) {
      const isLog = MASKED_FOLDERS.some((folder) => isWithin(path, folder));
      const stored = await this.#objects.put(isLog ? this.#secrets.maskAll(content) : content);
      this.#known.set(path, { stored, readAt, stamp: stale.get(path) ?? "" });
    }
    return files.flatMap((file): StoredFile[] => {
      if (file.kind !== "file") return [file];
      const { stamp, diskBytes: _diskBytes, ...attributes } = file;
      const known = this.#known.get(file.path);
      // Otherwise a live process removed it between the listing and the reading.
      return known?.stamp === stamp ? [{ ...attributes, ...known.stored }] : [];
    });
  }

  #isCurrent({ path, stamp, mtimeMs }: ListedFile & { kind: "file" }): boolean {
    const known = this.#known.get(path);
    return known?.stamp === stamp && Math.abs(known.readAt - mtimeMs) > TICK_MS;
  }
}

/** The files to leave out to stay within the limits. The largest are left out first. */
function overLimits(listed: ListedFile[], limits: SizeLimits): Set<string> {
  const over = new Set<string>();
  let total = 0;
  for (const { path, size } of listed
    .filter((file) => file.kind === "file")
    .sort((a, b) => a.size - b.size)) {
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
