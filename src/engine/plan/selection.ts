import { namesOf } from "../../benchmarks/sources.ts";
import { InputError } from "../../core/errors.ts";
import type { Task } from "../../core/task.ts";
import { globToRegExp } from "../../lib/text/glob.ts";
import { didYouMean } from "../../lib/text/spelling.ts";

const MOST_SKIPPED = 20;

export interface Selection {
  /** Globs. A task matches by its name, with or without the organisation, or by its folder's name. */
  include?: string[];
  exclude?: string[];
  limit?: number;
}

/** Throws an `InputError` if a glob names no task, or none is left. `skipped` may tell why a task is missing. */
export function selectTasks(
  tasks: Task[],
  { include = [], exclude = [], limit }: Selection,
  skipped: string[] = [],
): Task[] {
  const unmatched = include.filter((glob) => !tasks.some((task) => matches(namesOf(task), glob)));
  if (unmatched.length > 0) {
    const hint = (glob: string): string => didYouMean(glob, tasks.flatMap(namesOf));
    throw new InputError([
      ...unmatched.map(
        (glob) =>
          `--include ${glob}: no task has such a name.${hint(glob)} "holdout list SOURCE" shows them.`,
      ),
      ...skipped.slice(0, MOST_SKIPPED),
    ]);
  }
  const selected = matchingTasks(tasks, { include, exclude });
  if (selected.length === 0)
    throw new InputError(`--exclude ${exclude.join(" ")}: this leaves no task. Exclude fewer.`);
  return selected.slice(0, limit);
}

export function matchingTasks(tasks: Task[], selection: Selection): Task[] {
  return tasks.filter((task) => isSelected(namesOf(task), selection));
}

/** Whether the globs choose a task that goes by these names. */
export function isSelected(names: string[], { include = [], exclude = [] }: Selection): boolean {
  const matchesAny = (globs: string[]): boolean => globs.some((glob) => matches(names, glob));
  return (include.length === 0 || matchesAny(include)) && !matchesAny(exclude);
}

function matches(names: string[], glob: string): boolean {
  return names.some((name) => name === glob || globPattern(glob).test(name));
}

function globPattern(glob: string): RegExp {
  return new RegExp(`^${globToRegExp(glob)}$`, "s");
}
