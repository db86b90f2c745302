export type Bytes = Iterable<Buffer> | AsyncIterable<Buffer>;

/** A file, folder or link. Devices, sockets and FIFOs never cross a sandbox's boundary. */
export type Entry<Content> = {
  path: string;
  mode: number;
  uid: number;
  gid: number;
  mtimeMs: number;
} & (
  | { kind: "directory" }
  | { kind: "symlink"; target: string }
  | ({ kind: "file"; size: number } & Content)
);

/** As a sandbox lists it. The stamp changes whenever the content may have. */
export type ListedFile = Entry<{ stamp: string }>;

/** As a run stores it. */
export type StoredFile = Entry<{ blob: string }>;

/** As it is written into a sandbox. */
export type Upload = Entry<{ open(): Bytes }>;

/** Everything writable in a sandbox: its base's digest plus what changed. It holds no host paths. */
export interface Snapshot {
  base: string;
  files: StoredFile[];
  /** The paths among `files` that also exist in the base. */
  replaced: string[];
  deleted: string[];
}

/** A folder of a task, identified by its content. */
export interface Folder {
  path: string;
  digest: string;
  /** Patterns, in .gitignore syntax, of files that are left out. */
  ignore?: string;
  /** Whether its shell scripts lose the byte-order mark and CRLF that Windows editors save. A setup.sh always does. */
  mendScripts?: boolean;
}

/** Files that exist only in a task's data, such as a dataset's row: each one's text, by its relative path. */
export interface Texts {
  texts: Record<string, string>;
}

export type Files = Folder | Texts;

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

export function directory(path: string, mode = 0o755): Upload {
  return { kind: "directory", path, mode, uid: 0, gid: 0, mtimeMs: Date.now() };
}

/** The paths at which a snapshot hides what its base has, and all that is below it. */
export function hiddenBy({
  files,
  replaced,
  deleted,
}: Pick<Snapshot, "replaced" | "deleted"> & { files: Entry<unknown>[] }): Set<string> {
  const folders = new Set(files.filter(({ kind }) => kind === "directory").map(({ path }) => path));
  return new Set([...deleted, ...replaced.filter((path) => !folders.has(path))]);
}

/** Whether a path is one of these, or is below one. */
export function isUnder(path: string, folders: ReadonlySet<string>): boolean {
  const parent = path.slice(0, path.lastIndexOf("/"));
  return folders.has(path) || (parent !== "" && isUnder(parent, folders));
}
