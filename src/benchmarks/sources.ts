import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Benchmark } from "../core/benchmark.ts";
import { gatherProblems, InputError } from "../core/errors.ts";
import { didYouMean } from "../core/spelling.ts";
import type { Task } from "../core/task.ts";
import { isFolder } from "../formats/text.ts";

export interface SourceOptions {
  benchmarks: readonly Benchmark[];
  /** The name of the benchmark that reads every source, whichever recognises it. */
  benchmark?: string;
  /** Folders that are not searched, such as earlier runs. */
  skips(folder: string): boolean;
  warn(message: string): void;
}

/** Every task in the sources. One that is broken stops the reading, together with every other that is. */
export async function readSources(sources: string[], options: SourceOptions): Promise<Task[]> {
  const names = options.benchmarks.map(({ name }) => name);
  const forced = options.benchmarks.find(({ name }) => name === options.benchmark);
  if (options.benchmark !== undefined && !forced) {
    throw new InputError(
      `--benchmark ${options.benchmark}: there is no such benchmark.${didYouMean(options.benchmark, names)} Choose ${names.join(" or ")}.`,
    );
  }

  const found = new Map<string, Task[]>();
  const search = async (path: string): Promise<Task[]> => {
    const real = realpathSync(path);
    const known = found.get(real);
    if (known) return known;
    // Noted first, so that a link back to a parent ends the search.
    found.set(real, []);
    const tasks = await readPath(path);
    found.set(real, tasks);
    return tasks;
  };
  const readPath = async (path: string): Promise<Task[]> => {
    try {
      for (const benchmark of options.benchmarks)
        if (await benchmark.recognises(path)) return await (forced ?? benchmark).load(path, options.warn);
      if (!isFolder(path) || options.skips(path)) return [];
      const children = readdirSync(path)
        .sort()
        .filter((name) => !name.startsWith(".") && name !== "node_modules");
      return (await gatherProblems(children.map((name) => join(path, name)).filter(isFolder), search)).flat();
    } catch (error) {
      const { path: place, code } = error as NodeJS.ErrnoException;
      throw place
        ? new InputError(
            `${place}: cannot read this (${code}). Mend its permissions, or take it out of the folder.`,
          )
        : error;
    }
  };

  const perSource = await gatherProblems(sources, async (source) => {
    if (!existsSync(source)) throw new InputError(missingSource(source, names));
    const tasks = await search(basename(source) === "task.toml" ? dirname(source) : source);
    if (tasks.length === 0)
      throw new InputError(
        `${source}: there is no task here. Name a folder with a task.toml, or a folder of such folders.`,
      );
    return tasks;
  });
  return withDistinctNames([...new Set(perSource.flat())]);
}

function missingSource(source: string, benchmarks: string[]): string {
  if (benchmarks.includes(source))
    return `${source}: this is a benchmark's name, and Holdout does not hold its tasks. Clone them, and name their folder.`;
  const siblings = isFolder(dirname(source)) ? readdirSync(dirname(source)) : [];
  return `${source}: there is no such file or folder.${didYouMean(basename(source), siblings)} Name a task's folder, or a folder of tasks.`;
}

/** Results are told apart by the task's name. */
function withDistinctNames(tasks: Task[]): Task[] {
  const first = new Map<string, Task>();
  const problems = tasks.flatMap((task) => {
    const other = first.get(task.name);
    first.set(task.name, other ?? task);
    return other
      ? [
          `${task.source}: the task's name, ${task.name}, is also that of ${other.source}. Give each its own [task] name.`,
        ]
      : [];
  });
  if (problems.length > 0) throw new InputError(problems);
  return tasks;
}
