import { resolve } from "node:path";
import { type ReadText, sharedNotes } from "../../agents/guidance.ts";
import { InputError } from "../../core/errors.ts";
import type { Upload } from "../../core/files.ts";
import { type Finished, outputOf, runUnchecked } from "../../lib/os/programs.ts";
import { decodeText } from "../../lib/parse/text-file.ts";
import { isGuidance } from "../../lib/text/guidance-paths.ts";

const LINK = "120000";
const EXECUTABLE = "100755";

/** A commit whose guidance an agent is to get. */
export class GuidanceCommit {
  /** The top of the clone. */
  readonly clone: string;
  readonly hash: string;

  /** `spec` is a revision of the current folder's repository, or `CLONE#REVISION`. */
  static async find(spec: string): Promise<GuidanceCommit> {
    const [, folder = ".", revision = ""] = /^(?:(.+)#)?(.*)$/s.exec(spec) ?? [];
    const problem = (text: string): InputError => new InputError(`--guidance ${spec}: ${text}`);
    const place = await git(folder, "rev-parse", "--show-cdup");
    if (place.code !== 0)
      throw problem(
        `${resolve(folder)} is not in a git repository. Run this in the clone, or name it as CLONE#${revision}. The other choices are original and none.`,
      );
    const clone = resolve(folder, String(place.stdout).trim());
    const found = await git(clone, "rev-parse", "--verify", "-q", "--end-of-options", `${revision}^{commit}`);
    if (found.code !== 0)
      throw problem(
        `${clone} has no such commit. Name a commit, a branch or a tag, or else original or none.`,
      );
    return new GuidanceCommit(clone, String(found.stdout).trim());
  }

  private constructor(clone: string, hash: string) {
    this.clone = clone;
    this.hash = hash;
  }

  /** Its guidance, with the same notes for every agent, as mining gives a task its own. */
  async files(): Promise<Upload[]> {
    const listing = String(await this.#read("ls-tree", "-r", "-z", this.hash));
    const modes = new Map(
      [...listing.matchAll(/(\d+) blob \w+\t([^\0]+)\0/g)].map(([, mode = "", path = ""]) => [path, mode]),
    );
    const contentOf = (path: string): Promise<Buffer> =>
      this.#read("cat-file", "blob", `${this.hash}:${path}`);
    const read: ReadText = async (path) =>
      modes.has(path)
        ? { text: decodeText(await contentOf(path)), isLink: modes.get(path) === LINK }
        : undefined;
    const paths = [...modes.keys()].filter(isGuidance);
    const notes = await sharedNotes(paths, read);
    const files = [...notes].flatMap(([path, text]) =>
      text === null ? [] : uploadOf(path, Buffer.from(text)),
    );
    for (const path of paths.filter((each) => !notes.has(each)))
      files.push(uploadOf(path, await contentOf(path), modes.get(path)));
    return files;
  }

  /** If it is checked out, the guidance that has been edited or added since. */
  async uncommitted(): Promise<string[]> {
    if (String((await git(this.clone, "rev-parse", "HEAD")).stdout).trim() !== this.hash) return [];
    const { stdout } = await git(
      this.clone,
      "status",
      "--porcelain",
      "-z",
      "--no-renames",
      "--untracked-files=all",
    );
    return String(stdout)
      .split("\0")
      .map((line) => line.slice(3))
      .filter(isGuidance);
  }

  async #read(...args: string[]): Promise<Buffer> {
    const finished = await git(this.clone, ...args);
    if (finished.code !== 0) outputOf(finished, `read the guidance of ${this.hash} in ${this.clone}`);
    return finished.stdout;
  }
}

function git(folder: string, ...args: string[]): Promise<Finished> {
  return runUnchecked(["git", "--no-optional-locks", "-C", folder, ...args]);
}

function uploadOf(path: string, content: Buffer, mode?: string): Upload {
  const common = { path, uid: 0, gid: 0, mtimeMs: 0, mode: mode === EXECUTABLE ? 0o755 : 0o644 };
  return mode === LINK
    ? { ...common, kind: "symlink", target: String(content) }
    : { ...common, kind: "file", size: content.length, open: () => [content] };
}
