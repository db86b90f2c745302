import { type Parser, type TestStatusLine, trimmedLines, withIds, words } from "./parser.ts";

const STARTS_WITH_STATUS = /^(PASSED|FAILED|ERROR|SKIPPED|XFAIL)/;
const ENDS_WITH_STATUS = /(PASSED|FAILED|ERROR|SKIPPED|XFAIL)$/;

/** `SKIPPED [3] file.py:7: reason` names no test. `PASSED [100%]` names none either, but two rows expect it. */
function countsSkips(status: string, id: string): boolean {
  return status === "SKIPPED" && /^\[\d+\]$/.test(id);
}

/** The summary of `-rA`. An id ends at its first space. */
export function* pytest(log: string): Iterable<TestStatusLine> {
  for (const line of log.split("\n").filter((each) => STARTS_WITH_STATUS.test(each))) {
    const [status = "", id] = words(line.startsWith("FAILED") ? line.replaceAll(" - ", " ") : line);
    if (id && !countsSkips(status, id)) yield [id, status];
  }
}

/** A parameter that is an absolute path keeps only its last part. */
export const pytestWithPaths: Parser = withIds(pytest, (id) => {
  const [, test, parameter] = /^(.*?)\[(.*)\]/s.exec(id) ?? [];
  if (parameter === undefined) return id;
  const isPath = /^\/(?!\/)[^*]*$/.test(parameter);
  return `${test}[${isPath ? parameter.slice(parameter.lastIndexOf("/")) : parameter}]`;
});

export const matplotlib: Parser = (log) =>
  pytest(log.replaceAll("MouseButton.LEFT", "1").replaceAll("MouseButton.RIGHT", "3"));

/** Ids keep their spaces, colours are dropped, and the status may follow the id, as old versions of pytest have it. */
export function* pytestWithSpaces(log: string): Iterable<TestStatusLine> {
  const plain = log.replace(/\[\d+m/g, "").replace(/[^\n -\u{10FFFF}]/gu, "");
  for (const line of plain.split("\n")) {
    if (STARTS_WITH_STATUS.test(line)) {
      const [status = "", ...id] = words(line.startsWith("FAILED") ? line.replace(/ - .*/s, "") : line);
      if (id[0] && !countsSkips(status, id[0])) yield [id.join(" "), status];
    } else if (ENDS_WITH_STATUS.test(line)) {
      const id = words(line);
      const status = id.pop() ?? "";
      if (id.length > 0) yield [id.join(" "), status];
    }
  }
}

export function* seaborn(log: string): Iterable<TestStatusLine> {
  for (const line of log.split("\n")) {
    const [first = "", second] = words(line);
    if (!second) continue;
    if (line.startsWith("FAILED")) yield [second, "FAILED"];
    else if (line.includes(" PASSED ")) {
      if (second === "PASSED") yield [first, "PASSED"];
    } else if (line.startsWith("PASSED")) yield [second, "PASSED"];
  }
}

const SYMPY_MARKS: Record<string, string> = { " E": "ERROR", " F": "FAILED", " ok": "PASSED" };

export function* sympy(log: string): Iterable<TestStatusLine> {
  for (const line of log.split("\n").filter((each) => each.includes(".py:"))) {
    const heading = /^[^ ]* (.*\.py:.*) /s.exec(line)?.[1];
    if (heading) yield [heading, "FAILED"];
  }
  for (const line of trimmedLines(log).filter((each) => each.startsWith("test_"))) {
    const status = SYMPY_MARKS[/ \w+$/.exec(line)?.[0] ?? ""];
    if (status) yield [words(line)[0] ?? "", status];
  }
}

/** This test prints over its own result. */
const ALWAYS_PASSES = "--version is equivalent to version";
const MIGRATION_NOISE = /^Applying sites\.0002_alter_domain_unique\.\.\.(?=test_no_migrations)/;

/** What Django itself prints between a test's name and its `ok`, where other results may lie in between. */
const INTERRUPTIONS = [
  /^(.*?)\s\.\.\.\sTesting against Django installed in [\s\S]*? silenced\)\.\nok$/gm,
  /^(.*?)\s\.\.\.\sInternal Server Error: \/.*\/\nok$/gm,
  /^(.*?)\s\.\.\.\sSystem check identified no issues \(0 silenced\)\nok$/gm,
];

export function* django(log: string): Iterable<TestStatusLine> {
  let started: string | undefined;
  for (const whole of trimmedLines(log)) {
    if (whole.includes(ALWAYS_PASSES)) yield [ALWAYS_PASSES, "PASSED"];
    if (whole.includes(" ... ")) started = before(whole, " ... ");
    const ok = / \.\.\. (ok| ?OK)$/.exec(whole)?.[0];
    const line = ok ? whole.replace(MIGRATION_NOISE, "") : whole;
    if (ok) yield [line.slice(0, -ok.length), "PASSED"];
    if (line.includes(" ... skipped")) yield [before(line, " ... skipped"), "SKIPPED"];
    for (const [word, status] of Object.entries({ FAIL: "FAILED", ERROR: "ERROR" })) {
      if (line.endsWith(` ... ${word}`)) yield [before(line, ` ... ${word}`), status];
      const [, name] = line.startsWith(`${word}:`) ? words(line) : [];
      if (name) yield [name, status];
    }
    if (line.startsWith("ok") && started !== undefined) yield [started, "PASSED"];
  }
  for (const pattern of INTERRUPTIONS) for (const [, id = ""] of log.matchAll(pattern)) yield [id, "PASSED"];
}

function before(line: string, separator: string): string {
  return line.slice(0, line.indexOf(separator));
}
