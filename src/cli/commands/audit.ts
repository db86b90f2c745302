import { STAGE_DEFINITIONS } from "../../audits/diagnosis/prompts.ts";
import { DEFINITIONS } from "../../audits/endings/definitions.ts";
import { type AuditOptions, audit } from "../../engine/audit/audit.ts";
import type { WrittenSample } from "../../engine/audit/samples.ts";
import { shellQuote } from "../../lib/os/programs.ts";
import { counted } from "../../lib/text/words.ts";
import { reportOn } from "../../results/report/report.ts";
import { renderCalibration } from "../../results/report/terminal-calibration.ts";
import { hasAuditErrors } from "../../results/report/terminal-findings.ts";
import { EXIT, painterFor } from "../output.ts";
import { printReport, type ReportFlags } from "../print-report.ts";
import { withProgress } from "../with-progress.ts";

type AuditFlags = ReportFlags & AuditOptions & { judge?: string[]; source?: string[] };

export async function auditCommand(run: string, flags: AuditFlags): Promise<number> {
  const { json, failUnder, judge: judges, source: sources, ...options } = flags;
  const report = await withProgress(async (context) => {
    const { out, records, ...findings } = await audit(run, { ...options, judges, sources }, context);
    return { ...reportOn({ out, records }, context), ...findings };
  });
  const [folder] = report.runs;
  if (folder !== run)
    process.stderr.write(`The job is unchanged. Its trials and their labels are in ${folder}\n\n`);

  const status = printReport(report, { json, failUnder });
  if (report.calibration && !json)
    process.stdout.write(renderCalibration(report.calibration, painterFor(process.stdout)));
  if (report.sample) process.stderr.write(howToLabel(report.sample, run, options.out));
  return report.stopped || hasAuditErrors(report) ? EXIT.incomplete : status;
}

function howToLabel({ path, question, rows }: WrittenSample, run: string, out: string | undefined): string {
  const definitions = Object.entries(question === "ending" ? DEFINITIONS : STAGE_DEFINITIONS);
  const again = [run, ...(out ? ["--out", out] : []), "--read-sample", path].map(shellQuote).join(" ");
  return [
    `\nWrote ${counted(rows, "row")} to ${path}. Fill in the column "label" with one of:`,
    ...definitions.map(([label, meaning]) => `  ${label}: ${meaning}`),
    `Then: holdout audit ${again}\n`,
  ].join("\n");
}
