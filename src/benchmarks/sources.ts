import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Benchmark } from "../core/benchmark.ts";
import { type Provenance, SAMPLE } from "../core/dataset.ts";
import { gatherProblems, InputError } from "../core/errors.ts";
import type { Task } from "../core/task.ts";
import { contentDigest, readChunks } from "../lib/os/folders.ts";
import { isFile, isFolder } from "../lib/parse/text-file.ts";
import { globToRegExp } from "../lib/text/glob.ts";
import { didYouMean } from "../lib/text/spelling.ts";
import { datasetsOf, findDataset, type Located, locate } from "./names.ts";

export interface SourceOptions {
  benchmarks: readonly Benchmark[];
  /** The name of the benchmark that reads every source, whichever recognises it. */
  benchmark?: string;
  /** Only the tasks of these names are wanted. If all are found, a broken one beside them stops nothing. */
  only?: ReadonlySet<string>;
  /** Folders that are not searched, such as earlier runs. */
  skips(folder: string): boolean;
  warn(message: string): void;
}

type Lookup = Pick<SourceOptions, "benchmarks" | "skips">;

/** Every task in the sources. One that is broken stops the reading, together with every other that is. */
export async function readSources(sources: string[], options: SourceOptions): Promise<Task[]> {
  const names = options.benchmarks.map(({ name }) => name);
  const forced = options.benchmarks.find(({ name }) => name === options.benchmark);
  if (options.benchmark !== undefined && !forced) {
    throw new InputError(
      `--benchmark ${options.benchmark}: there is no such benchmark.${didYouMean(options.benchmark, names)} Choose one of ${names.join(", ")}.`,
    );
  }

  const search = new SourceWalker(options);
  const perSource = await gatherProblems(sources, async (source) => {
    const named = lookUp(source, options);
    if (!named && !existsSync(source)) throw new InputError(missingSource(source, options.benchmarks));
    const path = named?.path ?? (basename(source) === "task.toml" ? dirname(source) : source);
    const found = await search.tasksIn(path, forced ?? named?.benchmark);
    const tasks = found.filter((task) => isAmong(task, named?.dataset.include));
    if (tasks.length === 0 && search.passedOver.length === 0)
      throw new InputError(emptySource(source, Boolean(forced)));
    const dataset = await provenanceOf(path, named, options.benchmarks);
    if (dataset) for (const task of tasks) task.dataset = dataset;
    return tasks;
  });
  const { only } = options;
  const wanted = [...new Set(perSource.flat())].filter(({ name }) => only?.has(name) ?? true);
  if (search.passedOver.length > 0 && wanted.length < (only?.size ?? 0))
    throw new InputError(search.passedOver);
  return withDistinctNames(wanted);
}

/** The source in a form that means the same from any working directory, and after any later download. */
export function pinSource(source: string, options: Lookup): string {
  return lookUp(source, options)?.pinned ?? resolve(source);
}

/** A file or folder goes before a dataset of the same name, unless it could hold no tasks. */
function lookUp(source: string, { benchmarks, skips }: Lookup): Located | undefined {
  const offer = existsSync(source) && !skips(source) ? undefined : findDataset(source, benchmarks);
  return offer && locate(source, offer);
}

/** Reads each place once, however many sources and links lead to it. */
class SourceWalker {
  /** The problems of the broken tasks, where only some tasks are wanted. */
  readonly passedOver: string[] = [];
  readonly #options: SourceOptions;
  readonly #found = new Map<string, Task[]>();

  constructor(options: SourceOptions) {
    this.#options = options;
  }

  async tasksIn(path: string, reader: Benchmark | undefined): Promise<Task[]> {
    const key = JSON.stringify([realpathSync(path), reader?.name]);
    const known = this.#found.get(key);
    if (known) return known;
    // Noted first, so that a link back to a parent ends the search.
    this.#found.set(key, []);
    try {
      const tasks = await this.#read(path, reader);
      this.#found.set(key, tasks);
      return tasks;
    } catch (error) {
      const { path: place, code } = error as NodeJS.ErrnoException;
      throw place
        ? new InputError(
            `${place}: cannot read this (${code}). Fix its permissions, or take it out of the folder.`,
          )
        : error;
    }
  }

  async #read(path: string, reader: Benchmark | undefined): Promise<Task[]> {
    const { benchmarks, skips, warn } = this.#options;
    // Only the reader can say what a file lacks.
    if (reader && isFile(path)) return reader.load(path, warn);
    for (const benchmark of benchmarks)
      if (await benchmark.recognises(path)) return (reader ?? benchmark).load(path, warn);
    if (!isFolder(path) || skips(path)) return [];
    const children = readdirSync(path)
      .sort()
      .filter((name) => !name.startsWith(".") && name !== "node_modules")
      .map((name) => join(path, name));
    const read = (child: string): Promise<Task[]> =>
      this.tasksIn(child, reader).catch((error) => {
        if (!this.#options.only || !(error instanceof InputError)) throw error;
        this.passedOver.push(...error.problems);
        return [];
      });
    return (await gatherProblems(children.filter(isFolder), read)).flat();
  }
}

function isAmong({ name }: Task, globs: readonly string[] = ["*"]): boolean {
  return globs.some((glob) => new RegExp(`(^|/)${globToRegExp(glob)}$`, "s").test(name));
}

/** A file is hashed as it is now: an edited download loses its revision, and a true copy gains one. */
async function provenanceOf(
  path: string,
  named: Located | undefined,
  benchmarks: readonly Benchmark[],
): Promise<Provenance | undefined> {
  if (!isFile(path)) return named?.provenance;
  const sha256 = await contentDigest(readChunks(path));
  if (named) {
    const { name, revision, sha256: fetched } = named.provenance;
    return { name, revision: revision === SAMPLE || sha256 === fetched ? revision : null, sha256 };
  }
  const published = datasetsOf(benchmarks).find(({ dataset }) => dataset.sha256 === sha256)?.dataset;
  return { name: published?.name ?? basename(path), revision: published?.revision ?? null, sha256 };
}

function missingSource(source: string, benchmarks: readonly Benchmark[]): string {
  const datasets = datasetsOf(benchmarks).map(({ dataset }) => dataset.name);
  if (benchmarks.some(({ name }) => name === source))
    return `${source}: this names a format, and no dataset. Name the file or folder with your tasks, or one of ${datasets.join(", ")}.`;
  const siblings = isFolder(dirname(source)) ? readdirSync(dirname(source)) : [];
  const hint = didYouMean(basename(source), [...siblings, ...(source.includes("/") ? [] : datasets)]);
  return `${source}: there is no such file or folder.${hint} Name a task's folder, a folder of tasks, a dataset's file, or a dataset that "holdout list" shows.`;
}

function emptySource(source: string, isForced: boolean): string {
  const forFile = isForced
    ? "Name a file with rows in it."
    : "If it is a dataset, add --benchmark NAME to learn what that benchmark misses in it.";
  const advice = isFile(source)
    ? forFile
    : "Name a folder with a task.toml, a folder of such folders, or a dataset's file.";
  return `${source}: there is no task here. ${advice}`;
}

/** Results are told apart by the task's name. */
function withDistinctNames(tasks: Task[]): Task[] {
  const first = new Map<string, Task>();
  const problems = tasks.flatMap((task) => {
    const other = first.get(task.name);
    first.set(task.name, other ?? task);
    if (!other) return [];
    const advice = isFile(task.source) ? "Keep one row for each." : "Give each its own [task] name.";
    const where = other.source === task.source ? "another task in it" : other.source;
    return [`${task.source}: the task's name, ${task.name}, is also that of ${where}. ${advice}`];
  });
  if (problems.length > 0) throw new InputError(problems);
  return tasks;
}
