import { existsSync, realpathSync } from "node:fs";
import { allBenchmarks, type Extensions } from "../../benchmarks/extensions.ts";
import { gatherProblems } from "../../core/errors.ts";
import { findHarborJob } from "../../engine/audit/harbor-job/job.ts";
import { isRunFolder } from "../../engine/store/manifest.ts";
import { readRun } from "../../engine/store/run-folder.ts";
import { isFile } from "../../lib/parse/text-file.ts";
import { buildReport, type Report, type Runs } from "./report.ts";
import { slicesOf } from "./slices.ts";

export interface ReportOptions extends Extensions {
  /** The benchmark whose scores a table holds. */
  benchmark?: string;
  /** Labels to slice the metrics by. */
  by?: string[];
  onWarning?(message: string): void;
  /** Takes the warning that a journal has a damaged line, in place of `onWarning`. */
  onDamage?(message: string): void;
}

/**
 * The report of stored runs, Harbor jobs and tables of scores. Trials of the same agent and model in several of
 * them count as further attempts.
 */
export async function report(sources: string[], options: ReportOptions = {}): Promise<Report> {
  const { by = [] } = options;
  const benchmarks = allBenchmarks(options);
  const read = await readSources(sources, options);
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
export function readSources(sources: string[], options: ReportOptions): Promise<Source[]> {
  const distinct = new Map(
    sources.map((source) => [existsSync(source) ? realpathSync(source) : source, source]),
  );
  return gatherProblems([...distinct.values()], async (source) => {
    const { benchmark, benchmarks, onWarning } = options;
    if (isFile(source)) {
      const { tableTrials } = await import("./table-trials.ts");
      return { source, run: source, trials: await tableTrials(source, benchmark, allBenchmarks(options)) };
    }
    const isJob = !isRunFolder(source) && findHarborJob(source) !== undefined;
    const [run = source] = isJob
      ? (await (await import("../../engine/audit/audit.ts")).audit(source, { benchmarks, onWarning })).runs
      : [];
    return { source, run, trials: readRun(run, options.onDamage ?? onWarning) };
  });
}
