import { readSources } from "../benchmarks/sources.ts";
import type { Task } from "../core/task.ts";
import { type Selection, selectTasks } from "../run/selection.ts";
import { isRunFolder } from "../store/manifest.ts";
import { allBenchmarks, type Extensions } from "./extensions.ts";

export interface LoadOptions extends Selection, Extensions {
  /** The benchmark that reads every source. Each is recognised from its content when absent. */
  benchmark?: string;
  onWarning?(message: string): void;
}

/** Reads task folders, and folders of them. Throws an `InputError` that names every broken one. */
export async function loadTasks(sources: string[], options: LoadOptions = {}): Promise<Task[]> {
  const { benchmark, onWarning: warn = () => {} } = options;
  return selectTasks(
    await readSources(sources, { benchmarks: allBenchmarks(options), benchmark, skips: isRunFolder, warn }),
    options,
  );
}
