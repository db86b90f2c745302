import { type RegradeOptions, regrade } from "../../engine/regrade.ts";
import { printReport, type ReportFlags } from "../print-report.ts";
import { runWithProgress } from "../with-progress.ts";

type RegradeFlags = ReportFlags & RegradeOptions & Partial<Record<"source" | "judge" | "agent", string[]>>;

export async function regradeCommand(
  run: string,
  { json, failUnder, source, judge, agent: agents, ...flags }: RegradeFlags,
): Promise<number> {
  const options = { ...flags, agents, ...(source && { sources: source }), ...(judge && { judges: judge }) };
  const report = await runWithProgress((context) => regrade(run, options, context), failUnder);
  return printReport(report, { json, failUnder });
}
