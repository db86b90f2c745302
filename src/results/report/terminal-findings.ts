import { join } from "node:path";
import { stepPath } from "../../core/store.ts";
import { counted, type Paint, plain } from "../../lib/text/words.ts";
import { keyFindings, MOST_FINDINGS } from "./findings.ts";
import type { Report } from "./report.ts";

/** The few findings that matter most, each with a step to open. */
export function renderKeyFindings(report: Report, paint: Paint): string[] {
  const lines = keyFindings(report)
    .slice(0, MOST_FINDINGS)
    .flatMap(({ text, evidence, example: { trial, step } }, index) => [
      `  ${index + 1}. ${text}`,
      ...(evidence ? [`     ${plain(evidence, 200)}`] : []),
      `     ${paint("dim", join(trial.run, stepPath(trial.id, step.id)))}`,
    ]);
  return lines.length > 0 ? [paint("bold", "Findings"), ...lines] : [];
}

export function hasAuditErrors({ trials }: Report): boolean {
  return trials.some(({ steps }) => steps.some(({ audit }) => audit.errors.length > 0));
}

export function renderAuditErrors({ trials }: Report, paint: Paint): string[] {
  const errors = trials.flatMap(({ run, steps }) =>
    steps.flatMap(({ audit }) => audit.errors.map((error) => ({ ...error, run }))),
  );
  return [...new Set(errors.map(({ tag }) => tag))].flatMap((tag) => {
    const [first, ...more] = errors.filter((error) => error.tag === tag);
    if (!first) return [];
    const judge = tag === "JUDGE_ERROR" ? ` --judge ${plain(first.by)}` : "";
    return [
      `${paint("yellow", tag)} for ${counted(more.length + 1, "label")}; no score is affected. To try those again: holdout audit ${first.run}${judge}`,
      `  ${plain(first.message, 300)}`,
    ];
  });
}
