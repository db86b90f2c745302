import { basename, resolve } from "node:path";
import { InputError } from "../../core/errors.ts";
import type { Task } from "../../core/task.ts";
import { globToRegExp } from "../../lib/text/glob.ts";
import { didYouMean } from "../../lib/text/spelling.ts";

export interface Selection {
  /** Globs. A task matches by its name, with or without the organisation, or by its folder's name. */
  include?: string[];
  exclude?: string[];
  limit?: number;
}

/** Throws an `InputError` if a glob names no task, or none is left. */
export function selectTasks(tasks: Task[], { include = [], exclude = [], limit }: Selection): Task[] {
  const unmatched = include.filter((glob) => !tasks.some((task) => matches(task, glob)));
  if (unmatched.length > 0) {
    const hint = (glob: string): string => didYouMean(glob, tasks.flatMap(namesOf));
    throw new InputError(
      unmatched.map(
        (glob) =>
          `--include ${glob}: no task has such a name.${hint(glob)} "holdout list SOURCE" shows them.`,
      ),
    );
  }
  const selected = matchingTasks(tasks, { include, exclude });
  if (selected.length === 0)
    throw new InputError(`--exclude ${exclude.join(" ")}: this leaves no task. Exclude fewer.`);
  return selected.slice(0, limit);
}

export function matchingTasks(tasks: Task[], { include = [], exclude = [] }: Selection): Task[] {
  return tasks
    .filter((task) => include.length === 0 || include.some((glob) => matches(task, glob)))
    .filter((task) => !exclude.some((glob) => matches(task, glob)));
}

function namesOf(task: Task): string[] {
  return [task.name, basename(task.name), basename(resolve(task.source))];
}

function matches(task: Task, glob: string): boolean {
  return namesOf(task).some((name) => name === glob || globPattern(glob).test(name));
}

function globPattern(glob: string): RegExp {
  return new RegExp(`^${globToRegExp(glob)}$`, "s");
}
