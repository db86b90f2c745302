import type { TrialResult } from "../../core/result.ts";
import { groupBy } from "../../lib/groups.ts";
import { nameOf, plain } from "../../lib/text/words.ts";
import { entryKey, modelOf } from "./entries.ts";
import { type Markup, markup } from "./markup.ts";
import type { Report } from "./report.ts";

export interface TestCase {
  name: string;
  seconds?: number;
  /** It passed where this is absent. */
  fault?: { kind: "failure" | "error" | "skipped"; message: string; text?: string };
}

/** Test cases by the names of their suites. */
export function toJunit(suites: [string, TestCase[]][]): string {
  const counts = (cases: TestCase[]): Markup => {
    const having = (wanted: string): number => cases.filter(({ fault }) => fault?.kind === wanted).length;
    return markup`tests="${cases.length}" failures="${having("failure")}" errors="${having("error")}" skipped="${having("skipped")}"`;
  };
  const testCase = (suite: string, { name, seconds = 0, fault }: TestCase): Markup =>
    markup`    <testcase classname="${suite}" name="${name}" time="${seconds.toFixed(3)}">${
      fault && markup`<${fault.kind} message="${fault.message}">${fault.text}</${fault.kind}>`
    }</testcase>\n`;
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="holdout" ${counts(suites.flatMap(([, cases]) => cases))}>
${suites.map(
  ([name, cases]) =>
    markup`  <testsuite name="${name}" ${counts(cases)}>\n${cases.map((each) => testCase(name, each))}  </testsuite>\n`,
)}</testsuites>\n`.text;
}

/** A suite for each entry, and a case for each trial. */
export function junitReport({ trials }: Report): string {
  return toJunit(
    [...groupBy(trials, entryKey).values()].map((own) => {
      const tries = groupBy(own, ({ task }) => task);
      const cases = [...tries].flatMap(([task, attempts]) =>
        attempts.map((trial, index) => ({
          name: plain(task) + (attempts.length > 1 ? ` (attempt ${index + 1})` : ""),
          seconds: (trial.minutes ?? 0) * 60,
          fault: faultOf(trial),
        })),
      );
      return [`${own[0].benchmark}: ${nameOf({ ...own[0], model: modelOf(own) })}`, cases];
    }),
  );
}

function faultOf({ status, tag, score, facts, steps }: TrialResult): TestCase["fault"] {
  if (status === "passed") return undefined;
  if (status === "unfinished") return { kind: "skipped", message: status };
  if (status === "error") return { kind: "error", message: tag ?? status, text: facts.error ?? "" };
  const step = steps.find((each) => each.status === "failed");
  const lines = [
    `Score: ${score}`,
    steps.length > 1 && step && `First failed step: ${step.id}`,
    step?.detail.cause,
    step?.message && `The agent said: ${step.message}`,
  ];
  return { kind: "failure", message: tag ?? status, text: lines.filter(Boolean).join("\n") };
}
