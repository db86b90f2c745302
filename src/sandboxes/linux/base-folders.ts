import { posix } from "node:path";
import type { ListedFile } from "../../core/files.ts";

export type Named = Pick<ListedFile, "path" | "kind">;

/** What is directly in the folders of a tree that never changes. Each is listed once, and only if it may exist. */
export class BaseFolders<Entry extends { file: Named }> {
  readonly #list: (folders: string[]) => Promise<Entry[]>;
  readonly #children = new Map<string, Entry[]>();
  /** The folders that are known to exist, and not behind a link. */
  readonly #existing = new Set(["/"]);
  #listed: Promise<unknown> = Promise.resolve();

  constructor(list: (folders: string[]) => Promise<Entry[]>) {
    this.#list = list;
  }

  /** Each folder must come after its parent. */
  async childrenOf(folders: string[]): Promise<Entry[]> {
    const learn = (): Promise<void> => this.#learn(folders);
    this.#listed = this.#listed.then(learn, learn);
    await this.#listed;
    return folders.flatMap((folder) => this.#children.get(folder) ?? []);
  }

  async #learn(folders: string[]): Promise<void> {
    const asked = new Map<string, Entry[]>();
    for (const folder of folders)
      if (!this.#children.has(folder) && (this.#existing.has(folder) || asked.has(posix.dirname(folder))))
        asked.set(folder, []);
    if (asked.size === 0) return;
    for (const entry of await this.#list([...asked.keys()]))
      asked.get(posix.dirname(entry.file.path))?.push(entry);
    for (const [folder, children] of asked) {
      if (!this.#existing.has(folder)) continue;
      this.#children.set(folder, children);
      for (const { file } of children) if (file.kind === "directory") this.#existing.add(file.path);
    }
  }
}
