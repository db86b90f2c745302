import { realpathSync } from "node:fs";
import { gatherProblems } from "../core/errors.ts";
import { buildReport, type Report } from "../report/report.ts";
import { readRun } from "../store/run-folder.ts";
import { allBenchmarks, type Extensions } from "./extensions.ts";

/** The report of stored runs. Trials of the same agent and model in several runs count as further attempts. */
export async function report(runs: string[], options: Extensions = {}): Promise<Report> {
  const read = await gatherProblems(runs, (run) => [run, readRun(run)] as const);
  const distinct = new Map(read.map((entry) => [realpathSync(entry[0]), entry]));
  return buildReport(new Map(distinct.values()), allBenchmarks(options));
}
