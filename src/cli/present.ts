import { BENCHMARKS } from "../benchmarks/registry.ts";
import { isOpen, type Report } from "../report/report.ts";
import { renderReport } from "../report/terminal.ts";
import { percent, plain } from "../report/words.ts";
import { EXIT, painterFor, printJson, printProblem } from "./output.ts";

export interface ReportFlags {
  json?: boolean;
  failUnder?: number;
}

/** Prints a report, and returns the exit status that it calls for. */
export function present(report: Report, { json, failUnder }: ReportFlags): number {
  if (json) printJson(report);
  else process.stdout.write(renderReport(report, BENCHMARKS, painterFor(process.stdout)));

  const misses = report.entries.flatMap(({ benchmark, agent, model, headline, metrics }) => {
    const value = metrics[headline]?.value ?? null;
    if (failUnder === undefined || (value !== null && value >= failUnder)) return [];
    const who = plain([agent, model].filter(Boolean).join(" with "), 80);
    return [
      `--fail-under ${percent(failUnder)}: on ${benchmark}, the ${headline} of ${who} is ${value === null ? "unknown" : percent(value)}.`,
    ];
  });
  misses.forEach(printProblem);
  return misses.length > 0 || report.trials.some(isOpen) ? EXIT.incomplete : EXIT.finished;
}
