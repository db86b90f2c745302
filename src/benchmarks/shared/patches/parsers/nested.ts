import { descendants, parseXml } from "../../../../lib/parse/test-reports/xml.ts";
import { type TestStatusLine, trimmedLines } from "./parser.ts";

// Runners whose results depend on the lines before them.

/** Each test has a traced command of its own. Trace and output can overtake each other, so they pair up in order. */
export function* maven(log: string): Iterable<TestStatusLine> {
  const waiting: string[] = [];
  const early: string[] = [];
  for (const line of trimmedLines(log)) {
    const test = line.includes("-Dtest=") ? /^.*-Dtest=(\S+)/s.exec(line)?.[1] : undefined;
    if (test) waiting.push(test);
    const result = /BUILD (SUCCESS|FAILURE)$/.exec(line)?.[1];
    if (!result) continue;
    const [id, status] = [waiting.shift(), result === "SUCCESS" ? "PASSED" : "FAILED"];
    if (id) yield [id, status];
    else early.push(status);
  }
  for (const [index, id] of waiting.entries()) if (early[index]) yield [id, early[index]];
}

/** A test's output can push its status to a later line. */
export function* gradle(log: string): Iterable<TestStatusLine> {
  let started: string | undefined;
  for (const line of trimmedLines(log)) {
    const [, id = started, status] = /^(?:([^>].+)\s+)?(PASSED|FAILED)$/s.exec(line) ?? [];
    if (id && status) {
      yield [id, status];
      started = undefined;
    } else if (/^[^>]\S*\s+>\s+\S+$/.test(line)) started = line;
  }
}

const TESTDOX_MARKS: Record<string, string> = { "✔": "PASSED", "✘": "FAILED", "↩": "SKIPPED" };

export function* phpunit(log: string): Iterable<TestStatusLine> {
  // Python's word for no suite is part of some ids.
  let suite = "None";
  for (const line of log.split("\n")) {
    suite = /^([\p{L}\p{N}_].+) \(.+\)$/su.exec(line)?.[1] ?? suite;
    const [, mark = "", title] = /^\s*([✔✘↩])\s*(.*)$/s.exec(line) ?? [];
    if (TESTDOX_MARKS[mark]) yield [`${suite} > ${title}`, TESTDOX_MARKS[mark]];
  }
}

/** A heading that is less indented closes one suite and opens none, so ids do not always name their true suites. */
export function* karma(log: string): Iterable<TestStatusLine> {
  const suites: string[] = [];
  let depth = -1;
  let hasStarted = false;
  for (const line of log.split("\n")) {
    if (line.startsWith("SUMMARY:")) return;
    const isStart = line.includes("Starting browser");
    hasStarted ||= isStart;
    const [, indent = "", mark, title = ""] =
      (hasStarted && !isStart && /^(\s*)([✔✖])?\s(.*)$/s.exec(line)) || [];
    if (mark) yield [[...suites, title].join(" > "), mark === "✔" ? "PASSED" : "FAILED"];
    else if (indent) {
      if (indent.length > depth) suites.push(title);
      if (indent.length < depth) suites.pop();
      depth = indent.length;
    }
  }
}

/** The XML of C++'s doctest, in which only subcases count. */
export function* doctest(log: string): Iterable<TestStatusLine> {
  const xml = /<doctest.*?<\/doctest>/s.exec(log)?.[0] ?? "";
  for (const test of descendants(parseXml(xml), "TestCase")) {
    for (const subcase of descendants(test, "SubCase")) {
      const holds = descendants(subcase, "Expression").every(
        ({ attributes }) => attributes.success === "true",
      );
      yield [`${test.attributes.name} > ${subcase.attributes.name}`, holds ? "PASSED" : "FAILED"];
    }
  }
}
