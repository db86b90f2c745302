import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { StoredFile } from "../../../core/files.ts";
import { isWithin } from "../../../core/files.ts";
import type { ObjectStore } from "../../../core/store.ts";
import { gather } from "../../../lib/streams.ts";

const PIP_RECORD = /\.dist-info\/RECORD$/;
const DPKG_LIST = /^\/var\/lib\/dpkg\/info\/[^/]+\.list$/;
const NODE_MANIFEST = /\/node_modules\/(@[^/]+\/)?[^/]+\/package\.json$/;

/** A compiled program of this size is a real one, built or unpacked by hand. `true` is far smaller. */
const SMALLEST_REAL_PROGRAM = 256 * 2 ** 10;

type Hash = { algorithm: "sha256" | "md5"; hex: string } | undefined;

/** The packages that were installed or upgraded in a sandbox, by the records of pip, dpkg and npm. */
export class InstalledPackages {
  readonly #files: ReadonlyMap<string, StoredFile>;
  readonly #objects: ObjectStore;
  /** For each path, the paths of its package, and the hash that it is said to have. */
  readonly #recorded = new Map<string, { paths: string[]; hash: Hash }>();

  static async of(files: ReadonlyMap<string, StoredFile>, objects: ObjectStore): Promise<InstalledPackages> {
    const packages = new InstalledPackages(files, objects);
    for (const path of files.keys()) {
      if (PIP_RECORD.test(path)) await packages.#readPipRecord(path);
      else if (DPKG_LIST.test(path)) await packages.#readDpkgList(path);
    }
    return packages;
  }

  private constructor(files: ReadonlyMap<string, StoredFile>, objects: ObjectStore) {
    this.#files = files;
    this.#objects = objects;
  }

  /** The files of the package that installed this one as it is. `undefined` if it was written or edited by hand. */
  async packageOf(file: StoredFile): Promise<StoredFile[] | undefined> {
    const recorded = this.#recorded.get(file.path);
    if (recorded)
      return (await this.#matches(file, recorded.hash))
        ? recorded.paths.flatMap((path) => this.#files.get(path) ?? [])
        : undefined;
    const [, folder] = /^(.*\/node_modules\/(?:@[^/]+\/)?[^/]+)\//.exec(file.path) ?? [];
    // npm keeps no hash of a file, but writes a package's manifest whenever it writes the package.
    if (folder && NODE_MANIFEST.test(`${folder}/package.json`) && this.#files.has(`${folder}/package.json`))
      return [...this.#files.values()].filter(({ path }) => isWithin(path, folder));
    const isLarge = file.kind === "file" && file.size >= SMALLEST_REAL_PROGRAM;
    return isLarge && String(await gather(this.#objects.open(file.blob), 4)) === "\x7fELF"
      ? [file]
      : undefined;
  }

  async text(path: string): Promise<string> {
    const file = this.#files.get(path);
    return file?.kind === "file" ? String(await gather(this.#objects.open(file.blob), 2 ** 25)) : "";
  }

  async #readPipRecord(record: string): Promise<void> {
    const rows = [...(await this.text(record)).matchAll(/^"?(.+?)"?,(?:sha256=([\w-]+))?,\d*\r?$/gm)];
    const paths = rows.map(([, path = ""]) => posix.resolve(record, "../..", path));
    for (const [index, [, , sum]] of rows.entries()) {
      const hex = sum && Buffer.from(sum, "base64url").toString("hex");
      if (hex) this.#recorded.set(paths[index] ?? "", { paths, hash: { algorithm: "sha256", hex } });
    }
  }

  async #readDpkgList(list: string): Promise<void> {
    // On a system with a merged /usr, a package's /bin/grep lies at /usr/bin/grep.
    const places = (path: string): string[] => [path, `/usr${path}`];
    const sums = [...(await this.text(list.replace(/list$/, "md5sums"))).matchAll(/^(\w{32}) +(.+)$/gm)];
    const hexes = new Map(
      sums.flatMap(([, hex = "", path]) => places(`/${path}`).map((place) => [place, hex])),
    );
    const paths = (await this.text(list)).split("\n").filter(Boolean).flatMap(places);
    for (const path of paths) {
      const hex = hexes.get(path);
      // Links and settings have no hash in these records.
      if (hex || this.#files.get(path)?.kind !== "file" || path.startsWith("/etc/"))
        this.#recorded.set(path, { paths, hash: hex ? { algorithm: "md5", hex } : undefined });
    }
  }

  async #matches(file: StoredFile, hash: Hash): Promise<boolean> {
    if (!hash || file.kind !== "file") return !hash;
    if (hash.algorithm === "sha256" && !file.placeholders) return file.blob === hash.hex;
    const found = createHash(hash.algorithm);
    for await (const chunk of this.#objects.open(file.blob)) found.update(chunk);
    return found.digest("hex") === hash.hex;
  }
}
