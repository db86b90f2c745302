import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { MINED_START } from "../../benchmarks/shared/harbor/setup.ts";
import type { CheckSite } from "../../core/change-checker.ts";
import { Tail } from "../../lib/streams.ts";
import { scriptText } from "../../lib/text/script-file.ts";
import { type Tree, Trees } from "../../mining/verifier/trees.ts";
import packWorkspaceSh from "./pack-workspace.sh?raw";

const PACK_WORKSPACE = scriptText(packWorkspaceSh, { START: MINED_START });
const LONGEST_SEC = 600;
const LARGEST_PACK = 2 ** 30;

/** An install takes no release that is newer than its lock files' commit, so this date rules none out. */
const COMMIT_ENV = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Developer"],
    [`GIT_${role}_EMAIL`, "developer@localhost"],
    [`GIT_${role}_DATE`, "2099-01-01T00:00:00Z"],
  ]),
);

/** Brings states of an agent's workspace out of its sandbox, as commits in a git folder on this machine. */
export class WorkspaceTrees {
  readonly trees: Trees;
  readonly #site: CheckSite;
  #first: Tree | undefined;

  constructor(site: CheckSite, scratch: string) {
    this.#site = site;
    this.trees = new Trees(join(scratch, "trees.git"));
  }

  async capture(state: "now" | "at the task's start"): Promise<Tree> {
    const printed = await this.#pack(state !== "now");
    const tree = /^[\da-f]{40,64}(?=\n)/.exec(printed.toString("latin1", 0, 65))?.[0];
    if (!tree) throw new Error("git named no tree for the workspace.");
    if (!this.#first) await this.#create(tree.length > 40 ? "sha256" : "sha1");
    this.#first ??= tree;
    await this.trees.git(["index-pack", "--stdin"], printed.subarray(tree.length + 1));
    return String(await this.trees.git(["commit-tree", "-m", "Work", tree], "", COMMIT_ENV)).trim();
  }

  async #create(format: string): Promise<void> {
    await mkdir(this.trees.directory);
    await this.trees.git(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`]);
  }

  async #pack(isCommitted: boolean): Promise<Buffer> {
    const { workspace, user, signal } = this.#site;
    const chunks: Buffer[] = [];
    const errors = new Tail(1000);
    let size = 0;
    const exit = await workspace.run({
      script: PACK_WORKSPACE,
      env: { KNOWN: this.#first ?? "", COMMITTED: isCommitted ? "1" : "" },
      user,
      signal,
      timeoutSec: LONGEST_SEC,
      onStderr: errors.push,
      onStdout(chunk) {
        size += chunk.length;
        if (size <= LARGEST_PACK) chunks.push(chunk);
      },
    });
    if (size > LARGEST_PACK) throw new Error("The workspace holds over 1 GiB that git does not ignore.");
    if (exit.kind === "exited" && exit.code === 0) return Buffer.concat(chunks);
    throw new Error(`git could not read the workspace. ${errors.text()}`.trim());
  }
}
