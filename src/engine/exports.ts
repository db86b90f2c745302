import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Benchmark } from "../core/benchmark.ts";
import { messageOf } from "../core/errors.ts";
import type { Logger } from "../core/logger.ts";
import type { TrialPlan, TrialRecord } from "../core/records.ts";
import { stepPath } from "../core/store.ts";
import type { RunExport, StoredTrial } from "../core/submission.ts";
import type { Task } from "../core/task.ts";
import { toResult } from "../core/to-result.ts";
import { digestOf } from "../lib/digest.ts";
import { isFile, isFolder } from "../lib/parse/text-file.ts";

const LONGEST_AUTHOR = 80;

interface ExportContext {
  benchmarks: readonly Benchmark[];
  log: Logger;
}

/** Writes a run's results again in each benchmark's own formats. They are copies, so a failure costs only a warning. */
export function writeExports(
  out: string,
  records: TrialRecord[],
  tasks: Task[],
  { benchmarks, log }: ExportContext,
): void {
  for (const { name, exports } of benchmarks) {
    const own = records.filter(({ plan }) => plan.benchmark === name);
    if (!exports || own.length === 0) continue;
    const folder = join(out, "exports", name);
    const asked = tasks.filter(({ benchmark }) => benchmark === name).map((task) => task.name);
    const byAuthor = sweepsOf(out, own, [...new Set([...asked, ...own.map(({ plan }) => plan.task)])]);
    try {
      rmSync(folder, { recursive: true, force: true });
      for (const exported of byAuthor) {
        for (const [path, text] of exports(exported)) {
          mkdirSync(dirname(join(folder, path)), { recursive: true });
          writeFileSync(join(folder, path), text);
        }
      }
      if (isFolder(folder)) log.info(`In ${name}'s own formats: ${folder}`);
    } catch (error) {
      log.warn(`${folder}: cannot write this (${messageOf(error)}). Fix that, then use "holdout resume".`);
    }
  }
}

function sweepsOf(out: string, records: TrialRecord[], tasks: string[]): RunExport[] {
  const byAuthor = new Map<string, RunExport>();
  for (const record of records) {
    const [author, { attempt }] = [authorOf(record.plan), record.plan];
    const exported = byAuthor.get(`${author}/${attempt}`) ?? { author, attempt, tasks, trials: [] };
    byAuthor.set(`${author}/${attempt}`, exported);
    exported.trials.push(stored(out, record));
  }
  return [...byAuthor.values()];
}

/** A name that had to be changed to suit a file gets a digest, so that two names never collide. */
function authorOf({ agent, model, effort, variant }: TrialPlan): string {
  const name = [agent, model?.replace(":", "/"), effort, variant]
    .filter(Boolean)
    .join("/")
    .replaceAll("/", "__");
  const safe = name.replace(/[^\w.@+-]+|^\./g, "-").slice(0, LONGEST_AUTHOR);
  return safe === name ? name : `${safe}-${digestOf(name).slice(0, 6)}`;
}

function stored(out: string, record: TrialRecord): StoredTrial {
  const folder = join(out, stepPath(record.plan.id, record.plan.steps.at(-1) ?? ""));
  const file = (path: string): string | null =>
    isFile(join(folder, path)) ? readFileSync(join(folder, path), "utf8") : null;
  return { ...toResult(record), file };
}
