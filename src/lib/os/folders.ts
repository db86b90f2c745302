import { createHash } from "node:crypto";
import {
  chmodSync,
  closeSync,
  existsSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, posix, resolve } from "node:path";
import ignore from "ignore";
import { InputError } from "../../core/errors.ts";
import type { Bytes, Folder, Texts, Upload } from "../../core/files.ts";

const LARGEST_SCRIPT = 8 * 2 ** 20;
const DEEPEST = 200;
const CHUNK = 2 ** 20;

/** Reads a task's folder and names it by its content: paths, bytes, links and the executable bit. */
export async function openFolder(
  path: string,
  options: Pick<Folder, "ignore" | "mendScripts"> = {},
): Promise<Folder> {
  const folder = { path: resolve(path), ...options };
  const hash = createHash("sha256");
  for (const file of uploadsOf(folder, "/")) {
    hash.update(JSON.stringify([file.path, file.kind, file.mode, file.kind === "file" ? file.size : null]));
    if (file.kind === "symlink") hash.update(`${file.target}\0`);
    if (file.kind === "file") for await (const chunk of file.open()) hash.update(chunk);
  }
  return { ...folder, digest: hash.digest("hex") };
}

/**
 * A folder's content as it should arrive below `destination`. Owners, times and all modes but the executable
 * bit are accidents of the checkout, so they are left behind.
 */
export function uploadsOf(folder: Omit<Folder, "digest"> | Texts, destination: string): Upload[] {
  if ("texts" in folder) return uploadsOfTexts(folder, destination);
  const filter = ignore({ ignorecase: false, allowRelativePaths: true }).add(folder.ignore ?? "");
  const mtimeMs = Date.now();
  const visit = (parent: string): Upload[] =>
    readdirSync(join(folder.path, parent))
      .sort()
      .flatMap((name): Upload[] => {
        const relative = posix.join(parent, name);
        const source = join(folder.path, relative);
        const stats = lstatSync(source);
        if (filter.ignores(stats.isDirectory() ? `${relative}/` : relative)) return [];
        const common = { path: posix.join(destination, relative), uid: 0, gid: 0, mtimeMs };
        if (relative.split("/").length > DEEPEST)
          throw new InputError(
            `${folder.path}: folders are nested over ${DEEPEST} deep here. Flatten them, or pack them in an archive.`,
          );
        if (stats.isDirectory()) return [{ ...common, kind: "directory", mode: 0o755 }, ...visit(relative)];
        if (stats.isSymbolicLink())
          return [{ ...common, kind: "symlink", mode: 0o777, target: readlinkSync(source) }];
        if (!stats.isFile()) return [];
        return [
          {
            ...common,
            kind: "file",
            mode: stats.mode & 0o100 ? 0o755 : 0o644,
            ...contentOf(source, stats.size, folder.mendScripts || relative === "setup.sh"),
          },
        ];
      });
  return visit("");
}

function uploadsOfTexts({ texts }: Texts, destination: string): Upload[] {
  return Object.entries(texts).map(([name, text]) => {
    const bytes = Buffer.from(text);
    const mode = text.startsWith("#!") ? 0o755 : 0o644;
    const place = { path: posix.join(destination, name), uid: 0, gid: 0, mtimeMs: Date.now() };
    return { ...place, kind: "file", mode, size: bytes.length, open: () => [bytes] };
  });
}

function contentOf(source: string, size: number, fixLineEnds: boolean): { size: number; open(): Bytes } {
  if (!fixLineEnds || !/\.(ba)?sh$/.test(source) || size > LARGEST_SCRIPT)
    return { size, open: () => readChunks(source) };
  const script = asUnixScript(readFileSync(source));
  return { size: script.length, open: () => [script] };
}

/** A shell cannot run what Windows editors save. A script whose first line ends in LF is left as it is. */
function asUnixScript(bytes: Buffer): Buffer {
  const text = bytes.toString("latin1").replace(/^\xEF\xBB\xBF/, "");
  return Buffer.from(/^[^\n]*\r\n/.test(text) ? text.replaceAll("\r\n", "\n") : text, "latin1");
}

/** Writes files below a folder of the host, owned by the current user. */
export async function writeUploads(root: string, files: Upload[]): Promise<void> {
  for (const file of linksLast(files)) {
    const path = join(root, file.path);
    mkdirSync(file.kind === "directory" ? path : dirname(path), { recursive: true });
    if (file.kind !== "directory") rmSync(path, { recursive: true, force: true });
    if (file.kind === "symlink") {
      symlinkSync(file.target, path);
      continue;
    }
    if (file.kind === "file") await writeChunks(path, file.open());
    chmodSync(path, file.kind === "directory" ? file.mode | 0o700 : file.mode);
    utimesSync(path, file.mtimeMs / 1000, file.mtimeMs / 1000);
  }
}

/** Deepest first among the links, so that nothing is ever written through one, whatever the list claims. */
export function linksLast<File extends { kind: string; path: string }>(files: File[]): File[] {
  const links = files.filter(({ kind }) => kind === "symlink").sort((a, b) => b.path.length - a.path.length);
  return [...files.filter(({ kind }) => kind !== "symlink"), ...links];
}

/** Most files are small, and setting up a stream for each costs several times more than reading it. */
export function* readChunks(path: string): Iterable<Buffer> {
  const file = openSync(path, "r");
  try {
    for (let left = fstatSync(file).size; left > 0; ) {
      const chunk = Buffer.allocUnsafe(Math.min(left, CHUNK));
      const length = readSync(file, chunk);
      if (length === 0) return;
      left -= length;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(file);
  }
}

async function writeChunks(path: string, bytes: Bytes): Promise<void> {
  const file = openSync(path, "w");
  try {
    for await (const chunk of bytes) writeFileSync(file, chunk);
  } finally {
    closeSync(file);
  }
}

/** The name that the store gives this content. */
export async function contentDigest(bytes: Bytes): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of bytes) hash.update(chunk);
  return hash.digest("hex");
}

/** A path with its links resolved. It need not exist yet, as a new run's folder does not. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(resolve(path))), basename(path));
}
