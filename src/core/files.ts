export type Bytes = Iterable<Buffer> | AsyncIterable<Buffer>;

/** A file, folder or link. Devices, sockets and FIFOs never cross a sandbox's boundary. */
export type FileEntry<Content> = {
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

/** As a sandbox lists it. The stamp changes whenever the content may have. A sparse file has fewer `diskBytes`. */
export type ListedFile = FileEntry<{ stamp: string; diskBytes?: number }>;

/** As a run stores it. */
export type StoredFile = FileEntry<StoredContent>;

export interface StoredContent {
  blob: string;
  size: number;
  /** How often each placeholder stands in the object for a secret. `size` counts the placeholders. */
  placeholders?: Record<string, number>;
}

/** As it is written into a sandbox. */
export type Upload = FileEntry<{ open(): Bytes }>;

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
  return path.startsWith(folder) && (path === folder || path[folder.length] === "/" || folder.endsWith("/"));
}

/** The root, and each folder on the way to an absolute path, which comes last. */
export function foldersDownTo(path: string): string[] {
  const names = path.split("/").filter(Boolean);
  return ["/", ...names.map((_, index) => `/${names.slice(0, index + 1).join("/")}`)];
}

export function directory(path: string, mode = 0o755): Upload {
  return { kind: "directory", path, mode, uid: 0, gid: 0, mtimeMs: Date.now() };
}

/** The paths at which a snapshot hides what its base has, and all that is below it. */
export function hiddenBy({
  files,
  replaced,
  deleted,
}: Pick<Snapshot, "replaced" | "deleted"> & { files: FileEntry<unknown>[] }): Set<string> {
  const hidden = new Set(replaced);
  for (const { kind, path } of files) if (kind === "directory") hidden.delete(path);
  return new Set([...deleted, ...hidden]);
}

/** Whether a path is one of these, or is below one. */
export function isUnder(path: string, folders: ReadonlySet<string>): boolean {
  const parent = path.slice(0, path.lastIndexOf("/"));
  return folders.has(path) || (parent !== "" && isUnder(parent, folders));
}

/** Each list without the items that the other has too. Listings and snapshots share the entries that did not change. */
export function withoutShared<Item>(before: Item[], after: Item[]): [before: Item[], after: Item[]] {
  const lost = new Set(before);
  const gained = after.filter((item) => !lost.delete(item));
  return [[...lost], gained];
}

type State = Pick<Snapshot, "deleted"> & { files: (StoredFile | ListedFile)[] };

/** The paths whose content, kind or mode differs between two snapshots, or two listings, of one sandbox. */
export function pathsChanged(before: State, after: State): string[] {
  const statesOf = ({ files, deleted }: State): Map<string, string> =>
    new Map([
      ...deleted.map((path): [string, string] => [path, "deleted"]),
      ...files.map((file): [string, string] => [file.path, `${file.mode} ${file.uid} ${contentMark(file)}`]),
    ]);
  const [lost, gained] = withoutShared(before.files, after.files);
  const [old, current] = [statesOf({ ...before, files: lost }), statesOf({ ...after, files: gained })];
  const changed = [...new Set([...current.keys(), ...old.keys()])].filter(
    (path) => old.get(path) !== current.get(path),
  );
  // A folder is listed as soon as anything below it changes.
  const parents = new Set(changed.map((path) => path.slice(0, path.lastIndexOf("/"))));
  return changed.filter((path) => !parents.has(path));
}

/** Differs whenever what an entry holds may differ. */
export function contentMark(file: StoredFile | ListedFile): string {
  if (file.kind === "file") return "blob" in file ? file.blob : file.stamp;
  return file.kind === "symlink" ? `link ${file.target}` : "directory";
}
