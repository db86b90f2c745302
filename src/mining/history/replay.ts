import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { withScratch } from "../../lib/os/cache.ts";
import { runUnchecked } from "../../lib/os/programs.ts";
import { roleOf } from "../../lib/text/file-roles.ts";
import { type Edits, gitEnv, type Tree, type TreeFile, type Trees } from "../verifier/trees.ts";
import type { Change } from "./changes.ts";

export interface Replayed {
  tree: Tree;
  /** The source files that the change does not apply to. They are left as they were. */
  conflicts: string[];
}

/** A cherry-pick with no work tree. Where a test conflicts the change's own is taken, and docs and settings stay. */
export async function replay(trees: Trees, change: Change, onto: Tree): Promise<Replayed> {
  const [bases, ours, theirs] = await Promise.all([
    trees.files(change.base),
    trees.files(onto),
    trees.edits(change.base, change.head),
  ]);
  const edits: Edits = new Map();
  const conflicts: string[] = [];
  for (const [path, their] of theirs) {
    const [base, our] = [bases.get(path), ours.get(path)];
    const isPlain = our?.hash === base?.hash || our?.hash === their?.hash;
    const merged = isPlain
      ? their
      : our && base && their
        ? await merge(trees, [our, base, their])
        : undefined;
    if (merged !== undefined) edits.set(path, merged);
    else if (roleOf(path) === "test") edits.set(path, their);
    else if (roleOf(path) === "source") conflicts.push(path);
  }
  return { tree: await trees.edited(onto, edits), conflicts };
}

function merge(
  trees: Trees,
  versions: [our: TreeFile, base: TreeFile, their: TreeFile],
): Promise<TreeFile | undefined> {
  return withScratch(async (folder) => {
    const contents = await trees.contents(versions);
    await Promise.all(contents.map((content, index) => writeFile(join(folder, String(index)), content)));
    const { code, stdout } = await runUnchecked(["git", "merge-file", "-p", "0", "1", "2"], {
      cwd: folder,
      env: gitEnv(),
    });
    return code === 0 ? trees.store(stdout, versions[2].mode) : undefined;
  });
}
