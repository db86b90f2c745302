import {
  type BigIntStats,
  closeSync,
  constants,
  type Dirent,
  fchmodSync,
  fchownSync,
  fstatSync,
  futimesSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { posix } from "node:path";
import { directory, isWithin, type ListedFile, type Upload } from "../../core/files.ts";
import type { FileContent } from "../../core/sandbox.ts";
import { gather } from "../../lib/streams.ts";
import { hasEscapes } from "../../lib/text/file-names.ts";
import type { Named } from "../linux/base-folders.ts";
import { idInside, isPortable, toListed } from "../linux/listing.ts";
import { fromOutside, Unsupported } from "../linux/unsupported.ts";

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_DIRECTORY, O_NOFOLLOW } = constants;
/** Names a file without opening it, which a device would notice. */
const O_PATH = 0o10000000;

/** What these hold depends on who looks. */
export const KERNEL_PATHS = ["/proc", "/dev"];

/** A larger job would block the run's other trials and its gateway, and is worth starting a program for. */
const MOST_ENTRIES = 400;
const MOST_BYTES = 4 * 2 ** 20;

export interface DirectFilesOptions {
  /** The host path that stands for `/`. Throws if there is none any more. */
  root(): string;
  /** Whether this process is the real root, or has the sandbox's other users as `subordinate` ids, or there are none. */
  identity: "root" | "subordinate" | "single";
  /** What this machine adds to the ids of the sandbox's users. */
  idOffset?: number;
  /** Whether a path means here what it means in the sandbox. */
  sees?(path: string): boolean;
  /** Removing one of these from outside would unmount it. */
  mountPoints?: readonly string[];
}

/**
 * Small jobs on a sandbox's files, done by this process. Each folder is opened from its parent's descriptor and no
 * link is followed, so a live process cannot lead one out of the root. A large or unusual job throws
 * `Unsupported`, and is then left to programs inside.
 */
export class DirectFiles {
  readonly #access: DirectFilesOptions;

  constructor(access: DirectFilesOptions) {
    this.#access = access;
  }

  list(paths: string[]): ListedFile[] {
    const count = bound(MOST_ENTRIES);
    const visit = (place: string, path: string): ListedFile[] => {
      count(1);
      const stats = lstatSync(place, { bigint: true, throwIfNoEntry: false });
      const file = stats && isPortable(path) && this.#describe(place, path, stats);
      if (!file) return [];
      if (file.kind !== "directory") return [file];
      const below = within(place, (folder) =>
        readdirSync(folder).flatMap((name) => visit(`${folder}/${plain(name)}`, posix.join(path, name))),
      );
      return [file, ...below];
    };
    return paths.flatMap((path) => this.#at(path, (place) => visit(place, path)) ?? []);
  }

  /** What is directly in each folder. One that is no folder here, or lies behind a link, has nothing. */
  children(folders: string[]): Named[] {
    bound(MOST_ENTRIES)(folders.length);
    const entriesOf = (place: string): Dirent[] =>
      within(place, (folder) => readdirSync(folder, { withFileTypes: true }));
    return folders.flatMap((folder) =>
      (fromOutside(() => unless(/^(ENOTDIR|ELOOP)$/, () => this.#descend(folder, entriesOf))) ?? []).flatMap(
        (entry) => {
          const [path, kind] = [posix.join(folder, plain(entry.name)), kindOf(entry)];
          return kind && isPortable(path) ? [{ path, kind }] : [];
        },
      ),
    );
  }

  read(paths: string[]): FileContent[] {
    bound(MOST_ENTRIES)(paths.length);
    const count = bound(MOST_BYTES);
    const contentAt = (place: string): Buffer | undefined =>
      using(openSync(place, O_PATH | O_NOFOLLOW), (named) => {
        const stats = fstatSync(named);
        if (!stats.isFile()) return undefined;
        count(stats.size);
        const bytes = Buffer.allocUnsafe(stats.size);
        const length = using(openSync(`/proc/self/fd/${named}`, O_RDONLY), (file) => readSync(file, bytes));
        return bytes.subarray(0, length);
      });
    return paths.flatMap((path) => {
      const bytes = this.#at(path, contentAt);
      return bytes ? [{ path, content: [bytes] }] : [];
    });
  }

  async write(files: Upload[]): Promise<void> {
    bound(MOST_ENTRIES)(files.length);
    bound(MOST_BYTES)(files.reduce((sum, file) => sum + (file.kind === "file" ? file.size : 0), 0));
    const isOwn = ({ uid, gid }: Upload): boolean =>
      this.#access.identity !== "subordinate" || uid + gid === 0;
    if (!files.every((file) => file.kind !== "symlink" && isOwn(file)))
      throw new Unsupported("Links and other users' files need tar.");
    const contents = await Promise.all(
      files.map((file) => (file.kind === "file" ? gather(file.open()) : null)),
    );
    files.forEach((file, index) => {
      this.#at(file.path, (place) => this.#put(place, file, contents[index] ?? null), "make parents");
    });
    // Filling a folder has changed its time.
    for (const file of files.filter(({ kind }) => kind === "directory"))
      this.#at(file.path, (place) => using(openFolder(place), (folder) => this.#mark(folder, file)));
  }

  /** A mount point is emptied and stays. */
  remove(paths: string[]): void {
    const count = bound(MOST_ENTRIES);
    const empty = (place: string): void =>
      within(place, (folder) => {
        for (const name of readdirSync(folder)) removeAt(`${folder}/${name}`);
      });
    const removeAt = (place: string): void => {
      count(1);
      if (!lstatSync(place).isDirectory()) return void unlinkSync(place);
      // An empty one goes whatever its mode.
      if (unless(/^ENOTEMPTY$/, () => rmdirSync(place) ?? true)) return;
      empty(place);
      rmdirSync(place);
    };
    for (const path of paths) {
      const mounts = this.#mountsIn(path);
      if (mounts.some((mount) => mount !== path)) throw new Unsupported("It holds a mount.");
      this.#at(path, mounts.length > 0 ? empty : removeAt);
    }
  }

  #put(place: string, file: Upload, content: Buffer | null): void {
    if (!content) return void unless(/^EEXIST$/, () => this.#makeFolder(place));
    if (this.#mountsIn(file.path).length > 0) throw new Unsupported("It is a mount.");
    unless(/^ENOENT$/, () => unlinkSync(place));
    using(openSync(place, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW, 0o600), (descriptor) => {
      writeFileSync(descriptor, content);
      this.#mark(descriptor, file);
    });
  }

  /** It is the sandbox's at once, since a program inside may have to finish the job. */
  #makeFolder(place: string): void {
    mkdirSync(place);
    using(openFolder(place), (made) => this.#mark(made, directory(place)));
  }

  #mark(descriptor: number, { uid, gid, mode, mtimeMs }: Upload): void {
    const { identity, idOffset = 0 } = this.#access;
    if (identity === "root") fchownSync(descriptor, uid + idOffset, gid + idOffset);
    else this.#assertOwn(fstatSync(descriptor, { bigint: true }));
    fchmodSync(descriptor, mode);
    futimesSync(descriptor, mtimeMs / 1000, mtimeMs / 1000);
  }

  #describe(place: string, path: string, stats: BigIntStats): ListedFile | undefined {
    const kind = kindOf(stats);
    if (!kind) return undefined;
    const isRoot = this.#access.identity === "root";
    if (!isRoot) this.#assertOwn(stats);
    const time = (nanoseconds: bigint): string => String(nanoseconds).replace(/\d{9}$/, ".$&0");
    return toListed(path, kind, kind === "symlink" ? plain(readlinkSync(place)) : "", {
      mode: Number(stats.mode) & 0o7777,
      blocks: Number(stats.blocks),
      uid: isRoot ? idInside(Number(stats.uid), this.#access.idOffset) : 0,
      gid: isRoot ? idInside(Number(stats.gid), this.#access.idOffset) : 0,
      size: String(stats.size),
      inode: String(stats.ino),
      mtime: time(stats.mtimeNs),
      ctime: time(stats.ctimeNs),
    });
  }

  /** This user is the sandbox's root. Any other id means something else inside. */
  #assertOwn({ uid, gid }: BigIntStats): void {
    if (Number(uid) !== process.getuid?.() || Number(gid) !== process.getgid?.())
      throw new Unsupported("It is another user's.");
  }

  #mountsIn(path: string): string[] {
    return this.#access.mountPoints?.filter((mount) => isWithin(mount, path)) ?? [];
  }

  /** Gives `use` a host path whose last part alone is still to be resolved. `undefined` if it is missing. */
  #at<Value>(path: string, use: (place: string) => Value, mode?: "make parents"): Value | undefined {
    return fromOutside(() => this.#descend(path, use, mode));
  }

  #descend<Value>(path: string, use: (place: string) => Value, mode?: "make parents"): Value | undefined {
    const names = path === "/" ? ["."] : plain(path).split("/").slice(1);
    const isPlain = path === "/" || (path.startsWith("/") && names.every((name) => !/^\.{0,2}$/.test(name)));
    if (!isPlain || this.#access.sees?.(path) === false) throw new Unsupported("It is out of reach.");
    const descend = (folder: string, [name, ...rest]: string[]): Value | undefined => {
      const place = `${folder}/${name}`;
      const isMissing = !lstatSync(place, { throwIfNoEntry: false });
      if (isMissing && !mode) return undefined;
      if (rest.length === 0) return use(place);
      if (isMissing) this.#makeFolder(place);
      return within(place, (inner) => descend(inner, rest));
    };
    const value = descend(this.#access.root(), names);
    // In a sandbox that has just died, everything would seem to be missing.
    if (value === undefined) this.#access.root();
    return value;
  }
}

function plain(name: string): string {
  if (name.includes("\uFFFD") || hasEscapes(name)) throw new Unsupported("Its name is not UTF-8.");
  return name;
}

function openFolder(place: string): number {
  return openSync(place, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
}

/** Gives `use` a name for a folder that stays that folder, whatever is put in its place. */
function within<Value>(place: string, use: (folder: string) => Value): Value {
  return using(openFolder(place), (descriptor) => use(`/proc/self/fd/${descriptor}`));
}

function using<Value>(descriptor: number, use: (descriptor: number) => Value): Value {
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function unless<Value>(codes: RegExp, action: () => Value): Value | undefined {
  try {
    return action();
  } catch (error) {
    if (codes.test((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

function kindOf(entry: Dirent | BigIntStats): ListedFile["kind"] | undefined {
  if (entry.isDirectory()) return "directory";
  if (entry.isSymbolicLink()) return "symlink";
  return entry.isFile() ? "file" : undefined;
}

/** Adds up what it is given, and throws once that is over `most`. */
function bound(most: number): (amount: number) => void {
  let total = 0;
  return (amount) => {
    total += amount;
    if (total > most) throw new Unsupported("It is too large.");
  };
}
