import { pinSource, readSources } from "../../benchmarks/sources.ts";
import { InputError, messageOf } from "../../core/errors.ts";
import type { Task } from "../../core/task.ts";
import type { Context } from "../context.ts";
import { isRunFolder, readCommands } from "../store/manifest.ts";
import { isSelected, matchingTasks, type Selection, selectTasks } from "./selection.ts";

export interface LoadOptions extends Selection {
  /** The benchmark that reads every source. Each is recognised from its content when absent. */
  benchmark?: string;
}

/** The names of the tasks that a stored run has. Others are skipped, and may be broken. */
type Only = { only?: ReadonlySet<string> };

/** Reads task folders, folders of them, dataset files and datasets by name. Throws an `InputError` that names every broken one that the options choose. */
export async function loadTasks(
  sources: string[],
  options: LoadOptions & Only,
  { benchmarks, log }: Context,
): Promise<Task[]> {
  const { benchmark, only } = options;
  const { tasks, skipped } = await readSources(sources, {
    benchmarks,
    benchmark,
    only,
    isChosen: (names) => isSelected(names, options),
    skips: isRunFolder,
    warn: log.warn,
  });
  return only ? matchingTasks(tasks, options).slice(0, options.limit) : selectTasks(tasks, options, skipped);
}

/** The sources as a run stores them: paths in full, and names with their revisions. */
export function pinSources(sources: string[], { benchmarks }: Context): string[] {
  return sources.map((source) => pinSource(source, { benchmarks, skips: isRunFolder }));
}

/** The tasks of every command of a run, oldest first, where they were then. Those that are gone cost a warning. */
export async function storedTasks(run: string, context: Context): Promise<Task[]> {
  const tasks: Task[] = [];
  for (const { sources = [], benchmark, include, exclude } of readCommands(run) as (LoadOptions & {
    sources?: string[];
  })[]) {
    try {
      tasks.push(...(await loadTasks(sources, { benchmark, include, exclude }, context)));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      context.log.warn(
        `The run's tasks cannot be read; --source names where they are now. ${messageOf(error).split("\n")[0]}`,
      );
    }
  }
  return tasks;
}
