import { basename, resolve } from "node:path";
import { InputError } from "../../core/errors.ts";
import type { Logger } from "../../core/logger.ts";
import type { Task } from "../../core/task.ts";

export interface FlaggedOptions {
  sources: string[];
  include?: string[];
  /** Also runs the tasks that are flagged as unfair. */
  flagged?: boolean;
}

/** A flagged task runs only if it is asked for: with the others by `--flagged`, or by its own folder or name. */
export function withoutFlagged(
  tasks: (Task & { flags?: string[] })[],
  { sources, include = [], flagged }: FlaggedOptions,
  log: Logger,
): Task[] {
  const folders = new Set(sources.map((source) => resolve(source)));
  const isAskedFor = ({ name, source }: Task): boolean =>
    folders.has(resolve(source)) ||
    [name, basename(name), basename(source)].some((one) => include.includes(one));
  const [first, ...others] = flagged ? [] : tasks.filter((task) => task.flags?.length && !isAskedFor(task));
  if (!first) return tasks;
  const which = others.length > 0 ? `${first.name} and ${others.length} more are` : `${first.name} is`;
  const message = `${which} flagged as unfair and left out (${first.flags?.[0]}) Add --flagged to run such tasks too.`;
  const kept = tasks.filter((task) => task !== first && !others.includes(task));
  if (kept.length === 0) throw new InputError(message);
  log.warn(message);
  return kept;
}
