import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { Memo } from "../../lib/memo.ts";
import { quietly } from "../../lib/quietly.ts";
import { type Edits, SUBMODULE, type Tree, type TreeFile, Trees } from "../verifier/trees.ts";
import type { Repository } from "./repository.ts";

const POINTER = /^version https:\/\/git-lfs\S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*$/;
/** A pointer's fixed text takes all but the digits of its size. */
const POINTER_BYTES = { least: 125, most: 150 };
/** Every task holds a copy of them, so the largest stay pointers beyond this. */
const MOST_LFS_BYTES = 512 * 2 ** 20;

/** The git folders of a clone's submodules, at any depth, also of those that only earlier commits have. */
export async function submoduleGitDirs(repository: Repository): Promise<string[]> {
  const below = (folder: string): string[] =>
    existsSync(join(folder, "objects")) && existsSync(join(folder, "HEAD"))
      ? [folder, ...below(join(folder, "modules"))]
      : (quietly(() => readdirSync(folder)) ?? []).flatMap((name) => below(join(folder, name)));
  // A submodule that was cloned before it was added keeps its git folder in the work tree.
  const checkedOut = existsSync(join(repository.path, ".gitmodules"))
    ? await repository.tryGit([
        "submodule",
        "--quiet",
        "foreach",
        "--recursive",
        "git rev-parse --absolute-git-dir",
      ])
    : undefined;
  const named = String(checkedOut?.stdout ?? "").split("\n");
  return [...new Set([...below(join(repository.gitDir, "modules")), ...named.filter(Boolean)])];
}

/** Trees that can be filled with the submodules and the Git LFS files that a clone has. Nothing is fetched. */
export class CloneTrees extends Trees {
  readonly #lfsFolders: string[];
  readonly #warn: (message: string) => void;
  readonly #filled = new Memo<Tree>();
  readonly #stored = new Memo<string>();

  /** `directory` borrows the objects of all `gitDirs`, which are the clone's and its submodules'. */
  constructor(directory: string, gitDirs: string[], warn: (message: string) => void) {
    super(directory);
    this.#lfsFolders = gitDirs.map((folder) => join(folder, "lfs/objects"));
    this.#warn = warn;
  }

  override filled(tree: Tree): Promise<Tree> {
    return this.#filled.get(tree, async () => {
      const lacking: string[] = [];
      const files = await this.#listing(tree, "", lacking);
      // Only one is named, so that commits with other submodules seldom repeat the warning.
      if (lacking.length > 0)
        this.#warn(
          `The clone lacks the submodule ${lacking[0]}${lacking.length > 1 ? " and others" : ""}, or a commit of it, so it is empty in tasks. If tests need it, run: git submodule update --init --recursive --no-recommend-shallow`,
        );
      const edits: Edits = new Map([...files].filter(([, { isInSubmodule }]) => isInSubmodule));
      for (const [path, file] of await this.#lfsFiles(files)) edits.set(path, file);
      return edits.size > 0 ? this.edited(tree, edits) : tree;
    });
  }

  /** Every file, with a submodule's files in its place. Submodules that the clone lacks are added to `lacking`. */
  async #listing(tree: Tree, folder: string, lacking: string[]): Promise<Map<string, Listed>> {
    const listing = String(await this.git(["ls-tree", "-r", "-z", "--long", tree]));
    const files = new Map<string, Listed>();
    for (const [, mode = "", hash = "", size, name] of listing.matchAll(
      /(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0/g,
    )) {
      const path = folder + name;
      if (mode !== SUBMODULE)
        files.set(path, { mode, hash, size: Number(size), isInSubmodule: folder !== "" });
      else if (await this.#has(hash))
        for (const [inner, file] of await this.#listing(hash, `${path}/`, lacking)) files.set(inner, file);
      else lacking.push(path);
    }
    return files;
  }

  async #has(commit: string): Promise<boolean> {
    return !String(await this.git(["cat-file", "--batch-check"], `${commit}\n`)).includes("missing");
  }

  async #lfsFiles(files: Map<string, Listed>): Promise<Edits> {
    if (![...files.keys()].some((path) => path.endsWith(".gitattributes"))) return new Map();
    const small = [...files].filter(
      ([, { size }]) => size >= POINTER_BYTES.least && size <= POINTER_BYTES.most,
    );
    const texts = await this.contents(small.map(([, file]) => file));
    const pointers = small.flatMap(([path, { mode }], index) => {
      const [, id, size] = POINTER.exec(String(texts[index])) ?? [];
      return id ? { path, mode, id, size: Number(size) } : [];
    });
    const edits: Edits = new Map();
    let total = 0;
    for (const { path, mode, id, size } of pointers.sort((a, b) => a.size - b.size)) {
      const object = this.#lfsFolders
        .map((folder) => join(folder, id.slice(0, 2), id.slice(2, 4), id))
        .find((each) => statSync(each, { throwIfNoEntry: false })?.size === size);
      if (object) total += size;
      if (object && total <= MOST_LFS_BYTES) edits.set(path, { mode, hash: await this.#store(object) });
      else
        this.#warn(
          object
            ? `The Git LFS files are over ${MOST_LFS_BYTES / 2 ** 20} MB, so the largest stay pointers in tasks.`
            : "The clone lacks some Git LFS files, so they stay pointers in tasks. If tests need them, run: git lfs fetch --all",
        );
    }
    return edits;
  }

  #store(file: string): Promise<string> {
    return this.#stored.get(file, async () =>
      String(await this.git(["hash-object", "-w", "--no-filters", "--", file])).trim(),
    );
  }
}

interface Listed extends TreeFile {
  size: number;
  isInSubmodule: boolean;
}
