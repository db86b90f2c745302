import { posix } from "node:path";
import type { ListedFile } from "../../core/files.ts";
import { outputOf, runUnchecked } from "../../lib/os/programs.ts";
import type { Named } from "../linux/base-folders.ts";
import {
  CHILDREN_ONLY,
  findEach,
  idInside,
  ListingParser,
  nulSeparated,
  PRINT_LISTING,
  parseListing,
} from "../linux/listing.ts";
import { systemProgram } from "../linux/toolbox.ts";
import { ifSupported } from "../linux/unsupported.ts";
import type { DirectFiles } from "./direct-files.ts";

/** The two ways to read a sandbox's folders: at once by this process, and by `find` as whoever `prefix` makes it. */
export interface Readers {
  direct?(folder: string): DirectFiles;
  prefix(): string[];
  idOffset?: number;
}

/** A folder of this machine that a sandbox has at `place`. Its files are named and owned as they are there. */
export class HostFolder {
  readonly #readers: Readers;
  readonly #path: string;
  readonly #place: string;
  readonly #parser = new ListingParser((file) => this.#asInside(file));
  #isSmall = true;

  constructor(readers: Readers, path: string, place = "/") {
    this.#readers = readers;
    this.#path = path;
    this.#place = place;
  }

  /** All that it holds, parents first. */
  async list(): Promise<ListedFile[]> {
    const small = this.#isSmall && (await ifSupported(() => this.#readers.direct?.(this.#path).list(["/"])));
    this.#isSmall = Boolean(small);
    const files = small
      ? small.map((file) => ({ ...file, path: this.#placed(file.path) }))
      : parseListing(await this.#find([this.#path], []), this.#parser);
    return files.filter(({ path }) => path !== "/");
  }

  /** What is directly in each folder, which is named from its top. */
  async childrenOf(folders: string[]): Promise<Named[]> {
    const paths = folders.map((folder) => this.#path + folder);
    return (
      (await ifSupported(() => this.#readers.direct?.(this.#path).children(folders))) ??
      parseListing(await this.#find(paths, CHILDREN_ONLY)).map((file) => this.#asInside(file))
    );
  }

  async #find(paths: string[], options: string[]): Promise<Buffer> {
    const find = findEach((name) => [systemProgram(name)], [...options, ...PRINT_LISTING]);
    const finished = await runUnchecked([...this.#readers.prefix(), ...find], {
      stdin: nulSeparated(paths),
      env: { LC_ALL: "C" },
    });
    if (finished.code !== 0) outputOf(finished, "list the sandbox's files");
    return finished.stdout;
  }

  #asInside(file: ListedFile): ListedFile {
    const { idOffset } = this.#readers;
    const path = this.#placed(file.path.slice(this.#path.length));
    return { ...file, path, uid: idInside(file.uid, idOffset), gid: idInside(file.gid, idOffset) };
  }

  #placed(path: string): string {
    return posix.resolve(this.#place, `.${path}`);
  }
}
