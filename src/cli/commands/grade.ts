import { InputError } from "../../core/errors.ts";
import type { RunOptions } from "../../engine/config/options.ts";
import { run } from "../../engine/run.ts";
import { printReport, type ReportFlags } from "../print-report.ts";
import { runWithProgress } from "../with-progress.ts";

type GradeFlags = ReportFlags & Omit<RunOptions, "sources">;

export async function gradeCommand(
  sources: string[],
  { json, failUnder, ...options }: GradeFlags,
): Promise<number> {
  if (options.predictions === undefined && options.logs === undefined)
    throw new InputError(
      "There is nothing to grade. Add --predictions FILE, --predictions gold or --logs DIR.",
    );
  const report = await runWithProgress((context) => run({ ...options, sources }, context));
  return printReport(report, { json, failUnder });
}
