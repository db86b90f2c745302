import { existsSync, readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isHarborTask } from "../../benchmarks/shared/harbor/task.ts";
import { InputError } from "../../core/errors.ts";
import type { Folder } from "../../core/files.ts";
import { directory, isWithin } from "../../core/files.ts";
import { type Logger, SILENT } from "../../core/logger.ts";
import { digestOf } from "../../lib/digest.ts";
import { cachedFolder } from "../../lib/os/cache.ts";
import { openFolder, realPath, uploadsOf, writeUploads } from "../../lib/os/folders.ts";
import { isFolder } from "../../lib/parse/text-file.ts";
import { listSome } from "../../lib/text/words.ts";
import { isRunFolder } from "../store/manifest.ts";

const DEEPEST = 6;

/**
 * A folder that an agent is given, without the tasks and runs in it, which hold answers. If there are any, it is a
 * copy, and has no git history either. `hidden` are the run's own tasks and folder, which need not exist yet.
 */
export async function openAgentFolder(path: string, hidden: string[], log: Logger = SILENT): Promise<Folder> {
  const root = realPath(path);
  const own = hidden.map(realPath).filter((each) => isWithin(each, root));
  if (own.includes(root) || holdsAnswers(root))
    throw new InputError(
      `${path}: this folder is a task, a folder of them or a run, and would show the agent its answers. Put the agent's files in a folder of their own.`,
    );
  const found = [...new Set([...own, ...foldersWithAnswers(root, DEEPEST)])];
  if (found.length === 0) return openFolder(root);

  // A run folder changes with each trial, and must not change the agent's fingerprint.
  const runs = found.filter((each) => !existsSync(each) || isRunFolder(each));
  const { digest } = await openFolder(root, { ignore: patternsFor(root, runs) });
  const ignore = `${patternsFor(root, found)}\n.git`;
  const shown = found.filter(existsSync).map((each) => relative(root, each));
  if (shown.length > 0)
    log.info(`The agent gets ${path} without ${listSome(shown)}, since tasks and runs hold answers.`);
  const copy = await cachedFolder("agents", digestOf([digest, ignore]), (folder) =>
    writeUploads(folder, [directory("/"), ...uploadsOf({ path: root, ignore }, "/")]),
  );
  return { path: copy, digest };
}

function holdsAnswers(folder: string): boolean {
  return (
    isRunFolder(folder) ||
    (isHarborTask(folder) && ["tests", "steps"].some((name) => isFolder(join(folder, name)))) ||
    isFolder(join(folder, "benchmark/test_cases"))
  );
}

function foldersWithAnswers(folder: string, depth: number): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !/^(node_modules|\.git|site-packages)$/.test(entry.name))
    .map(({ name }) => join(folder, name))
    .flatMap((child) =>
      holdsAnswers(child) ? child : depth > 1 ? foldersWithAnswers(child, depth - 1) : [],
    );
}

/** In .gitignore syntax. A folder that holds nothing else goes too, so that it does not matter whether it exists yet. */
function patternsFor(root: string, paths: string[]): string {
  const gone = new Set(paths);
  for (const parent of gone) {
    const folder = dirname(parent);
    const names = isFolder(folder) ? readdirSync(folder) : [];
    if (folder !== root && isWithin(folder, root) && names.every((name) => gone.has(join(folder, name))))
      gone.add(folder);
  }
  return [...gone]
    .map((each) => `/${relative(root, each).replace(/[\\*?[\] ]/g, "\\$&")}`)
    .sort()
    .join("\n");
}
