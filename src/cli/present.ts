import { BENCHMARKS } from "../benchmarks/registry.ts";
import { figure, plain } from "../lib/text/words.ts";
import { type Entry, isOpen, type Report } from "../results/report/report.ts";
import { renderReport } from "../results/report/terminal.ts";
import { EXIT, painterFor, printJson, printProblem } from "./output.ts";
import { type Bar, heightOf } from "./threshold.ts";

export interface ReportFlags {
  json?: boolean;
  failUnder?: Bar;
}

/** Prints a report, and returns the exit status that it calls for. */
export function present(report: Report, flags: ReportFlags): number {
  const misses = missesOf(report, flags);
  if (flags.json) printJson(report);
  else process.stdout.write(renderReport(report, BENCHMARKS, painterFor(process.stdout)));
  return statusOf(report, misses);
}

/** It throws where the bar does not suit a headline, so it comes before anything is printed. */
export function missesOf({ entries }: Report, { failUnder }: ReportFlags): string[] {
  return failUnder ? entries.flatMap((entry) => missOf(entry, failUnder) ?? []) : [];
}

export function statusOf({ trials }: Report, misses: string[]): number {
  misses.forEach(printProblem);
  return misses.length > 0 || trials.some(isOpen) ? EXIT.incomplete : EXIT.finished;
}

function missOf(
  { benchmark, agent, model, variant, headline, metrics, units }: Entry,
  bar: Bar,
): string | undefined {
  const unit = units[headline];
  const height = heightOf(bar, benchmark, unit);
  const value = metrics[headline]?.value ?? null;
  if (value !== null && value >= height) return undefined;
  const who = plain([agent, model].filter(Boolean).join(" with ") + (variant ? ` (${variant})` : ""), 120);
  return `--fail-under ${figure(height, unit)}: on ${benchmark}, the ${headline} of ${who} is ${value === null ? "unknown" : figure(value, unit)}.`;
}
