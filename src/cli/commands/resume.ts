import type { ClusterOptions, RunOptions } from "../../engine/config/options.ts";
import { resume } from "../../engine/resume.ts";
import { printReport, type ReportFlags } from "../print-report.ts";
import { runWithProgress } from "../with-progress.ts";

type ResumeFlags = ReportFlags &
  ClusterOptions &
  Pick<RunOptions, "parallel" | "config" | "budget" | "agentEnv" | "verifierEnv"> & { agent?: string[] };

export async function resumeCommand(
  run: string,
  { json, failUnder, agent: agents, ...options }: ResumeFlags,
): Promise<number> {
  const report = await runWithProgress((context) => resume(run, { ...options, agents }, context), failUnder);
  return printReport(report, { json, failUnder });
}
