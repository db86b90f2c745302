import { BENCHMARKS } from "../benchmarks/registry.ts";
import { formatValue, plain } from "../lib/text/words.ts";
import { type Entry, isOpen, type Report } from "../results/report/report.ts";
import { renderReport } from "../results/report/terminal.ts";
import { EXIT, painterFor, printJson, printProblem } from "./output.ts";
import { type Threshold, thresholdIn } from "./threshold.ts";

export interface ReportFlags {
  json?: boolean;
  failUnder?: Threshold;
}

/** Prints a report, and returns the exit status that it calls for. */
export function printReport(report: Report, flags: ReportFlags): number {
  const misses = missedThresholds(report, flags);
  if (flags.json) printJson(report);
  else process.stdout.write(renderReport(report, BENCHMARKS, painterFor(process.stdout)));
  return exitStatusOf(report, misses);
}

/** It throws if the threshold does not suit a headline's unit, so it is called before anything is printed. */
export function missedThresholds({ entries }: Report, { failUnder }: ReportFlags): string[] {
  return failUnder ? entries.flatMap((entry) => missOf(entry, failUnder) ?? []) : [];
}

export function exitStatusOf({ trials }: Report, misses: string[]): number {
  misses.forEach(printProblem);
  return misses.length > 0 || trials.some(isOpen) ? EXIT.incomplete : EXIT.finished;
}

function missOf(
  { benchmark, agent, model, variant, headline, metrics, units }: Entry,
  threshold: Threshold,
): string | undefined {
  const unit = units[headline];
  const limit = thresholdIn(threshold, benchmark, unit);
  const value = metrics[headline]?.value ?? null;
  if (value !== null && value >= limit) return undefined;
  const who = plain([agent, model].filter(Boolean).join(" with ") + (variant ? ` (${variant})` : ""), 120);
  return `--fail-under ${formatValue(limit, unit)}: on ${benchmark}, the ${headline} of ${who} is ${value === null ? "unknown" : formatValue(value, unit)}.`;
}
