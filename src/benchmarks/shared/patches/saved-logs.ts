import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { InputError, messageOf } from "../../../core/errors.ts";
import { type ImportedDelivery, PATCH_FILE } from "../../../core/submission.ts";
import { decodeText, isFile, isFolder } from "../../../lib/parse/text-file.ts";

const LARGEST_MIB = 256;

export interface SavedLogs {
  task: string;
  /** The name of the folder above the task's, where harnesses put the model's. Its path, if two have that name. */
  author: string;
  files: ImportedDelivery;
}

/**
 * Every folder at or below `root` that is named as a task and holds the first of its `wanted` logs, with the patch if
 * that is there too. `unknowns` are folders that hold such a log and are not named as any task.
 */
export function findLogs(
  root: string,
  wanted: Map<string, readonly string[]>,
): { found: SavedLogs[]; unknowns: string[] } {
  if (!isFolder(root))
    throw new InputError(
      `--logs ${root}: there is no such folder. Name the folder that holds one for each task.`,
    );
  const found: (Omit<SavedLogs, "author"> & { folder: string })[] = [];
  const unknowns: string[] = [];
  const logNames = new Set([...wanted.values()].flat());
  const seen = new Set<string>();
  const visit = (folder: string): void => {
    if (seen.has(realpathSync(folder))) return;
    seen.add(realpathSync(folder));
    const names = readdirSync(folder).sort();
    const task = basename(folder);
    const logs = wanted.get(task);
    if (logs?.[0] && names.includes(logs[0])) {
      const there = [...logs, PATCH_FILE].filter((name) => isFile(join(folder, name)));
      const files = Object.fromEntries(there.map((name) => [name, readLogFile(join(folder, name))]));
      found.push({ task, folder, files });
    } else if (names.some((name) => logNames.has(name))) unknowns.push(folder);
    for (const name of names)
      if (!name.startsWith(".") && isFolder(join(folder, name))) visit(join(folder, name));
  };
  try {
    visit(resolve(root));
  } catch (error) {
    throw new InputError(
      `--logs ${root}: cannot read all of this (${messageOf(error)}). Fix that, or move it away.`,
    );
  }
  const parents = [...new Set(found.map(({ folder }) => dirname(folder)))];
  const authorOf = (parent: string): string =>
    parents.some((other) => other !== parent && basename(other) === basename(parent))
      ? relative(root, parent) || basename(parent)
      : basename(parent);
  return {
    found: found.map(({ folder, ...rest }) => ({ ...rest, author: authorOf(dirname(folder)) })),
    unknowns,
  };
}

/** A log holds whatever tests printed, so bytes that are no text are let through. */
function readLogFile(path: string): string {
  if (statSync(path).size > LARGEST_MIB * 2 ** 20) throw new Error(`${path} is over ${LARGEST_MIB} MiB`);
  return decodeText(readFileSync(path));
}
