import { readOpenJob } from "../cluster/open-job.ts";
import { InputError } from "../core/errors.ts";
import { isSettled, slotOf } from "../core/history.ts";
import type { Report } from "../report/report.ts";
import type { PlannedTrial } from "../run/plan.ts";
import { readCommands } from "../store/manifest.ts";
import { readRun } from "../store/run-folder.ts";
import { execute } from "./execute.ts";
import type { ExecutionOptions } from "./execution.ts";
import type { RunHooks } from "./hooks.ts";
import { engineFor, type RunOptions } from "./options.ts";
import { type Prepared, prepare } from "./prepare.ts";
import { report } from "./report.ts";

/** A run's commands, newest first. */
export function commandsOf(out: string): [RunOptions, ...RunOptions[]] {
  const [latest, ...older] = readCommands(out).toReversed() as RunOptions[];
  if (!latest)
    throw new InputError(
      `${out}: this folder does not say what was run in it. Repeat that command with --out ${out}.`,
    );
  return [latest, ...older];
}

/** Repeats the run's latest command, and finishes what its earlier ones left. */
export async function resume(
  out: string,
  options: ExecutionOptions & Pick<RunOptions, "config">,
  hooks: RunHooks,
): Promise<Report> {
  const [latest, ...older] = commandsOf(out);
  const engine = engineFor(latest, options);
  const records = readRun(out);
  const open = new Set(records.filter((record) => !isSettled(record)).map(({ plan }) => slotOf(plan)));
  const prepared: Prepared[] = [];
  const trials: PlannedTrial[] = [];
  for (const command of [latest, ...older]) {
    if (command !== latest && open.size === 0) break;
    try {
      prepared.unshift(await prepare({ ...command, ...options, ...engine, out }, hooks));
    } catch (error) {
      // A finished run needs neither its keys nor its tasks.
      if (error instanceof InputError && records.length > 0 && open.size === 0 && !readOpenJob(out))
        return report([out], options);
      throw error;
    }
    for (const trial of prepared[0]?.trials ?? [])
      if (open.delete(slotOf(trial.plan)) || command === latest) trials.push(trial);
  }
  return execute(
    {
      out,
      prepared: prepared.reverse(),
      trials,
      command: options.budget ? { ...latest, budget: options.budget } : undefined,
    },
    { budget: latest.budget, ...options, ...engine },
    hooks,
  );
}
