import { existsSync, realpathSync } from "node:fs";
import { gatherProblems } from "../../core/errors.ts";
import { findHarborJob } from "../../engine/audit/harbor-job/job.ts";
import type { Context } from "../../engine/context.ts";
import { isRunFolder } from "../../engine/store/manifest.ts";
import { readRun } from "../../engine/store/run-folder.ts";
import { isFile } from "../../lib/parse/text-file.ts";
import { buildReport, type Report, type Runs } from "./report.ts";
import { slicesOf } from "./slices.ts";

export interface ReportOptions {
  /** The benchmark whose scores a table holds. */
  benchmark?: string;
  /** Labels to slice the metrics by. */
  by?: string[];
}

/**
 * The report of stored runs, Harbor jobs and tables of scores. Trials of the same agent and model in several of
 * them count as further attempts.
 */
export async function report(sources: string[], options: ReportOptions, context: Context): Promise<Report> {
  const { by = [] } = options;
  const { benchmarks } = context;
  const read = await readSources(sources, options, context);
  const built = buildReport(new Map(read.map(({ run, trials }) => [run, trials])), benchmarks);
  return by.length > 0 ? { ...built, slices: slicesOf(built.trials, by, benchmarks) } : built;
}

export interface Source {
  /** As it was named. */
  source: string;
  /** Where its trials are. For a job, that is the run folder into which it is imported. */
  run: string;
  trials: NonNullable<ReturnType<Runs["get"]>>;
}

/** One that is named twice is read once. */
export function readSources(
  sources: string[],
  { benchmark }: ReportOptions,
  context: Context,
): Promise<Source[]> {
  const distinct = new Map(
    sources.map((source) => [existsSync(source) ? realpathSync(source) : source, source]),
  );
  return gatherProblems([...distinct.values()], async (source) => {
    if (isFile(source)) {
      const { tableTrials } = await import("./table-trials.ts");
      return { source, run: source, trials: await tableTrials(source, benchmark, context.benchmarks) };
    }
    const isJob = !isRunFolder(source) && findHarborJob(source) !== undefined;
    const run = isJob
      ? (await (await import("../../engine/audit/audit.ts")).audit(source, {}, context)).out
      : source;
    return { source, run, trials: readRun(run, context.log) };
  });
}
