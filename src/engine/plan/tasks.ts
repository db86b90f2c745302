import { allBenchmarks, type Extensions } from "../../benchmarks/extensions.ts";
import { pinSource, readSources } from "../../benchmarks/sources.ts";
import type { Task } from "../../core/task.ts";
import { isRunFolder } from "../store/manifest.ts";
import { matchingTasks, type Selection, selectTasks } from "./selection.ts";

export interface LoadOptions extends Selection, Extensions {
  /** The benchmark that reads every source. Each is recognised from its content when absent. */
  benchmark?: string;
  onWarning?(message: string): void;
}

/** The names of the tasks that a stored run has. Others are passed over, and may be broken. */
type Only = { only?: ReadonlySet<string> };

/** Reads task folders, folders of them, dataset files and datasets by name. Throws an `InputError` that names every broken one. */
export async function loadTasks(sources: string[], options: LoadOptions & Only = {}): Promise<Task[]> {
  const { benchmark, only, onWarning: warn = () => {} } = options;
  const tasks = await readSources(sources, {
    benchmarks: allBenchmarks(options),
    benchmark,
    only,
    skips: isRunFolder,
    warn,
  });
  return only ? matchingTasks(tasks, options).slice(0, options.limit) : selectTasks(tasks, options);
}

/** The sources as a run stores them: paths in full, and names with their revisions. */
export function pinSources(sources: string[], options: Extensions): string[] {
  return sources.map((source) =>
    pinSource(source, { benchmarks: allBenchmarks(options), skips: isRunFolder }),
  );
}
