import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Benchmark, SkipsBroken } from "../core/benchmark.ts";
import { type Provenance, SAMPLE } from "../core/dataset.ts";
import { gatherProblems, InputError } from "../core/errors.ts";
import type { Task } from "../core/task.ts";
import { contentDigest, readChunks } from "../lib/os/folders.ts";
import { isFile, isFolder, readText } from "../lib/parse/text-file.ts";
import { quietly } from "../lib/quietly.ts";
import { globToRegExp } from "../lib/text/glob.ts";
import { didYouMean } from "../lib/text/spelling.ts";
import { registryDataset } from "./harbor/registry.ts";
import { datasetsOf, findDataset, type Located, locate, locateInRegistry } from "./names.ts";

export interface SourceOptions {
  benchmarks: readonly Benchmark[];
  /** The name of the benchmark that reads every source, whichever recognises it. */
  benchmark?: string;
  /** Only the tasks of these names are wanted. If all are found, a broken one beside them stops nothing. */
  only?: ReadonlySet<string>;
  /** Whether the user asked for a task that goes by these names. Any other may be broken, or share its name. */
  isChosen(names: string[]): boolean;
  /** Folders that are not searched, such as earlier runs. */
  skips(folder: string): boolean;
  warn(message: string): void;
}

type Lookup = Pick<SourceOptions, "benchmarks" | "skips">;

export interface SourceTasks {
  /** Every task that could be read, chosen or not. */
  tasks: Task[];
  /** The problems of the broken tasks that were not chosen. */
  skipped: string[];
}

/** What a glob may match: a task's name, with or without the organisation, and its folder's or file's. */
export function namesOf({ name, source = name }: { name: string; source?: string }): string[] {
  return [name, basename(name), basename(resolve(source))];
}

/** A chosen task that is broken stops the reading, together with every other that is. */
export async function readSources(sources: string[], options: SourceOptions): Promise<SourceTasks> {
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
    const include = named?.dataset.include;
    const found = await search.tasksIn(path, { reader: forced ?? named?.benchmark, include });
    const tasks = found.filter(({ name }) => isAmong(name, include));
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
  assertDistinctNames(wanted.filter((task) => options.isChosen(namesOf(task))));
  return { tasks: wanted, skipped: search.passedOver };
}

/** The source in a form that means the same from any working directory, and after any later download. */
export function pinSource(source: string, options: Lookup): string {
  return lookUp(source, options)?.pinned ?? resolve(source);
}

/** A file or folder goes before a dataset of the same name, unless it could hold no tasks. */
function lookUp(source: string, { benchmarks, skips }: Lookup): Located | undefined {
  if (existsSync(source) && !skips(source)) return undefined;
  const offer = findDataset(source, benchmarks);
  return offer ? locate(source, offer) : locateInRegistry(source);
}

/** How one source is read. */
interface Reading {
  reader: Benchmark | undefined;
  /** The tasks that a dataset's name stands for. */
  include: readonly string[] | undefined;
}

/** Reads each place once, however many sources and links lead to it. */
class SourceWalker {
  /** The problems of the broken tasks that are not wanted. */
  readonly passedOver: string[] = [];
  readonly #options: SourceOptions;
  readonly #found = new Map<string, Task[]>();

  constructor(options: SourceOptions) {
    this.#options = options;
  }

  async tasksIn(path: string, reading: Reading): Promise<Task[]> {
    const key = JSON.stringify([realpathSync(path), reading.reader?.name]);
    const known = this.#found.get(key);
    if (known) return known;
    // Noted first, so that a link back to a parent ends the search.
    this.#found.set(key, []);
    try {
      const tasks = await this.#read(path, reading);
      this.#found.set(key, tasks);
      return tasks;
    } catch (error) {
      // Another source may want what this one skips.
      this.#found.delete(key);
      const { path: place, code } = error as NodeJS.ErrnoException;
      throw place
        ? new InputError(
            `${place}: cannot read this (${code}). Fix its permissions, or take it out of the folder.`,
          )
        : error;
    }
  }

  async #read(path: string, reading: Reading): Promise<Task[]> {
    const { benchmarks, skips, warn } = this.#options;
    const { reader } = reading;
    const skipsBroken: SkipsBroken = (name = "", problems) =>
      this.#passesOver(namesOf({ name, source: path }), problems, reading);
    // Only the reader can say what a file lacks.
    if (reader && isFile(path)) return reader.load(path, warn, skipsBroken);
    for (const benchmark of benchmarks)
      if (await benchmark.recognises(path)) return (reader ?? benchmark).load(path, warn, skipsBroken);
    if (!isFolder(path) || skips(path)) return [];
    const children = readdirSync(path)
      .sort()
      .filter((name) => !name.startsWith(".") && name !== "node_modules")
      .map((name) => join(path, name));
    const read = (child: string): Promise<Task[]> =>
      this.tasksIn(child, reading).catch((error) => {
        if (!(error instanceof InputError) || error instanceof ChosenTaskError) throw error;
        if (this.#passesOver(likelyNamesOf(child), error.problems, reading)) return [];
        throw error;
      });
    const found = await gatherProblems(children.filter(isFolder), read).catch((error) => {
      throw error instanceof InputError ? new ChosenTaskError(error.problems) : error;
    });
    return found.flat();
  }

  #passesOver(names: string[], problems: string[], { include }: Reading): boolean {
    const { only, isChosen } = this.#options;
    if (!only && isChosen(names) && names.some((name) => isAmong(name, include))) return false;
    this.passedOver.push(...problems);
    return true;
  }
}

/** The problems of chosen tasks below a folder, whose own name must not excuse them. */
class ChosenTaskError extends InputError {}

/** The names of a task that cannot be read. Its task.toml is searched as text, since it may not parse. */
function likelyNamesOf(folder: string): string[] {
  const text = quietly(() => readText(join(folder, "task.toml"))) ?? "";
  const declared = /^\s*\[\s*task\s*\].*?^\s*name\s*=\s*["']([^"'\n]+)/ms.exec(text)?.[1];
  const name = declared ?? join(basename(dirname(resolve(folder))), basename(folder));
  return namesOf({ name, source: folder });
}

function isAmong(name: string, globs: readonly string[] = ["*"]): boolean {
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
  const fetchIt =
    !hint && registryDataset(source)
      ? ` If it is a name in Harbor's registry, run "holdout download ${source}" first.`
      : "";
  return `${source}: there is no such file or folder.${hint} Name a task's folder, a folder of tasks, a dataset's file, or a dataset that "holdout list" shows.${fetchIt}`;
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
function assertDistinctNames(tasks: Task[]): void {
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
}
