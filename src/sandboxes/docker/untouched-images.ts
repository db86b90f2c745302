import { foldersDownTo } from "../../core/files.ts";
import type { Platform } from "../../core/sandbox.ts";
import { Memo } from "../../lib/memo.ts";
import { outputOf, type ProgramOptions } from "../../lib/os/programs.ts";
import { BaseFolders } from "../linux/base-folders.ts";
import {
  CHILDREN_ONLY,
  type Found,
  findEach,
  ListingParser,
  nulSeparated,
  PRINT_LISTING,
} from "../linux/listing.ts";
import { TOOLBOX, tool } from "../linux/toolbox.ts";
import type { Engine } from "./engine.ts";
import { type Image, platformFlags } from "./images.ts";

/** A benchmark may have an image for each task, and the folders of all would fill the memory. */
const MOST_KEPT = 16;

/** Looks into images, each time from a short-lived container in which nothing of the image's runs. */
export class UntouchedImages {
  readonly #engine: Engine;
  readonly #toolboxVolume: string;
  readonly #platforms = new Memo<Platform>();
  readonly #folders = new Map<string, BaseFolders<Found>>();

  constructor(engine: Engine, toolboxVolume: string) {
    this.#engine = engine;
    this.#toolboxVolume = toolboxVolume;
  }

  platformOf(image: Image): Promise<Platform> {
    return this.#platforms.get(image.id, async () => {
      const found = await this.#run(
        image,
        tool("sh", "-c", "[ -e /etc/ld.so.cache ] || echo /lib/ld-musl-*"),
      );
      return { os: "linux", arch: image.arch, libc: /ld-musl-\w/.test(String(found)) ? "musl" : "glibc" };
    });
  }

  foldersOf(image: Image): BaseFolders<Found> {
    const list = async (folders: string[]): Promise<Found[]> => {
      const argv = findEach(tool, [...CHILDREN_ONLY, ...PRINT_LISTING]);
      return new ListingParser().parse(await this.#run(image, argv, { stdin: nulSeparated(folders) }));
    };
    const folders = this.#folders.get(image.id) ?? new BaseFolders(list);
    this.#folders.set(image.id, folders);
    for (const id of [...this.#folders.keys()].slice(0, -MOST_KEPT)) this.#folders.delete(id);
    return folders;
  }

  /** Lists, while a container starts, the folders that its first snapshot will ask for. */
  readAhead(image: Image, workdir: string): void {
    this.foldersOf(image)
      .childrenOf([...foldersDownTo(workdir), "/etc"])
      .catch(() => {});
  }

  async #run(
    { name, platform }: Image,
    [loader = "", ...args]: string[],
    options?: ProgramOptions,
  ): Promise<Buffer> {
    const flags = [
      ...["--rm", "--interactive", "--no-healthcheck", ...platformFlags(platform)],
      ...["--name", this.#engine.newName(), "--network", "none", "--user", "0:0", "--workdir", "/"],
      ...["--env", "LC_ALL=C", "--env", "LD_PRELOAD=", "--volume", `${this.#toolboxVolume}:${TOOLBOX}:ro`],
    ];
    const finished = await this.#engine.attempt(
      ["run", ...flags, "--entrypoint", loader, name, ...args],
      options,
    );
    if (finished.code !== 0)
      outputOf({ ...finished, stdout: Buffer.alloc(0) }, `look into the image ${name}`);
    return finished.stdout;
  }
}
