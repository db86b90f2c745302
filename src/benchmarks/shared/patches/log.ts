import type { Parser, TestStatusLine } from "./parsers/parser.ts";

const START = ">>>>> Start Test Output";
const END = ">>>>> End Test Output";
const EXIT_CODE = ">>>>> Test Exit Code";
const ABORTED = />>>>> (Patch Apply Failed|Reset Failed|Tests Errored|Tests Timed Out)/;

/** The summaries of runners whose parsers see failures only. */
const SUITE_RAN =
  /Executed [1-9]\d* of \d|TOTAL: [1-9]\d* (SUCCESS|FAILED)|[1-9]\d* passing|Tests:\s+[1-9]|Test Suites:\s+(\d+ \w+, )*[1-9]\d* total|^# tests [1-9]|[1-9]\d* specs?, \d+ failure|': ok$/m;

export type ParsedLog =
  | { isValid: true; statusLines: TestStatusLine[] }
  /** `hasEnded` is whether the test script got past its tests. */
  | { isValid: false; hasEnded: boolean; reason: string };

/** The results in a test script's log, or why SWE-bench takes none from it. */
export function readLog(text: string, parse: Parser): ParsedLog {
  const log = text.replace(/\r\n?/g, "\n");
  const hasEnded = log.includes(START) && log.includes(END);
  const invalid = (reason: string): ParsedLog => ({ isValid: false, hasEnded, reason });
  const aborted = ABORTED.exec(log)?.[1];
  if (aborted) return invalid(`the log says "${aborted}"`);
  if (!hasEnded) return invalid("the test script did not reach the end of its tests");

  const between = [...parse(log.split(START)[1]?.split(END)[0] ?? "")];
  const statusLines = between.length > 0 ? between : [...parse(log)];
  if (statusLines.length === 0)
    return SUITE_RAN.test(log) ? { isValid: true, statusLines } : invalid("no test gave a result");
  const exitCode = Number(new RegExp(`${EXIT_CODE}:\\s*(-?\\d+)`).exec(log)?.[1] ?? 0);
  const hasFailure = [...new Map(statusLines).values()].some(
    (status) => status === "FAILED" || status === "ERROR",
  );
  return exitCode === 0 || hasFailure
    ? { isValid: true, statusLines }
    : invalid(`the tests exited with ${exitCode}, though the log shows no failure`);
}

/** A row's `eval_script` as it is run: traced, and recording its test command's exit status. */
export function testScript(evalScript: string): string {
  const lines = evalScript
    .trim()
    .split("\n")
    .filter((line) => line !== "#!/bin/bash" && line !== "set -uxo pipefail")
    // A reset of no files is a checkout of the whole commit, which undoes what the image's setup committed.
    .filter((line) => !/^git checkout [\da-f]{7,64}( --)?\s*$/.test(line));
  const end = lines.findIndex((line) => line.includes(END));
  if (end >= 0) lines.splice(end, 1, "TEST_STATUS=$?", lines[end] ?? "", `echo "${EXIT_CODE}: $TEST_STATUS"`);
  return ["#!/bin/bash", "set -uxo pipefail", ...lines, ""].join("\n");
}

/** What a log hints at when it gives no results. Only some of these cannot be a patch's doing. */
const SYMPTOMS: [reason: string, isEnvironment: boolean, sign: RegExp][] = [
  ["browser_launch_failed", true, /Failed to (launch|connect to the bus)/],
  ["display_unavailable", true, /cannot open display|Missing X server|unable to open X display/],
  ["out_of_memory", true, /Cannot allocate memory|OutOfMemoryError|^Killed$/m],
  ["container_unavailable", true, /Error response from daemon|Cannot connect to the Docker daemon/],
  ["network_unreachable", true, /Could not resolve host|Temporary failure in name resolution/],
  ["missing_module", false, /Cannot find module|MODULE_NOT_FOUND|ModuleNotFoundError/],
  ["no_tests_collected", false, /no tests ran|collected 0 items/],
  ["tests_timed_out", false, /Timeout error: \d+ seconds exceeded/],
];

export function symptomOf(log: string): { reason: string; isEnvironment: boolean } | undefined {
  const found = SYMPTOMS.find(([, , sign]) => sign.test(log));
  return found && { reason: found[0], isEnvironment: found[1] };
}
