import type { Scorer } from "../../core/benchmark.ts";
import { failedPartFlags } from "../shared/patches/failed-parts.ts";
import { readLog, symptomOf } from "../shared/patches/log.ts";
import { findParser } from "../shared/patches/parsers/index.ts";
import type { TestStatusLine } from "../shared/patches/parsers/parser.ts";
import { patchScorer } from "../shared/patches/score.ts";
import { flagTests, missesInWords, type PatchReview, type StrictFlag } from "../shared/patches/strict.ts";
import {
  type EvalType,
  isCut,
  MISSING,
  sortTests,
  statusFinder,
  type TestLists,
} from "../shared/patches/verdict.ts";

export const CHECK = "tests";
export const TEST_LOG = "test_output.txt";

export interface Expectation extends TestLists {
  parser: string;
  evalType: EvalType;
}

export const scoreLog: Scorer = patchScorer<Expectation>(async ({ file, data, review, isImported }) => {
  const log = (await file(TEST_LOG)) ?? "";
  const reading = readLog(log, findParser(data.parser, [...data.FAIL_TO_PASS, ...data.PASS_TO_PASS]));
  if (!reading.isValid && !reading.hasEnded && !isImported) return { unusable: reading.reason };

  // No control is run for a log without results, since tests that do not compile without the fix give none on the
  // untouched task either.
  const statusOf = statusFinder(reading.isValid ? reading.statusLines : []);
  const status = sortTests(data, statusOf, reading.isValid ? data.evalType : "pass_and_fail");
  if (!reading.isValid) {
    const symptom = symptomOf(log);
    const hint = symptom ? ` The log hints at: ${symptom.reason.replaceAll("_", " ")}.` : "";
    const detail = { valid_log: false, tests_status: status };
    return { isMet: false, cause: `The log gives no results: ${reading.reason}.${hint}`, detail, flags: [] };
  }

  const failures = [...status.FAIL_TO_PASS.failure, ...status.PASS_TO_PASS.failure];
  const skipped = data.PASS_TO_PASS.filter((id) => statusOf(id) === "SKIPPED");
  return {
    isMet: failures.length === 0,
    cause: missesInWords(failures, statusOf),
    detail: {
      ...(skipped.length > 0 && { skipped_tests: skipped }),
      tests_status: status,
    },
    flags: [
      ...weakPasses(data, reading.statusLines, statusOf, review),
      ...failedPartFlags(log, [...data.FAIL_TO_PASS, ...data.PASS_TO_PASS]),
      ...unfinished(log, review),
    ],
  };
});

/** A test that passed before may skip on this machine, so that counts only if the patch skips tests. */
function weakPasses(
  { FAIL_TO_PASS, PASS_TO_PASS }: TestLists,
  statusLines: TestStatusLine[],
  statusOf: (id: string) => string,
  review: PatchReview,
): StrictFlag[] {
  const excused = review.skipsTests ? ["PASSED"] : ["PASSED", "SKIPPED", "XFAIL"];
  const weak = [
    ...FAIL_TO_PASS.filter((id) => statusOf(id) !== "PASSED"),
    ...PASS_TO_PASS.filter((id) => !excused.includes(statusOf(id))),
  ];
  const failedOnce = new Set(
    statusLines.filter(([, status]) => /^(FAILED|ERROR)$/.test(status)).map(([id]) => id),
  );
  const contradicted = [...FAIL_TO_PASS, ...PASS_TO_PASS.filter(isCut)].filter(
    (id) => failedOnce.has(id) && statusOf(id) !== MISSING,
  );
  return [
    ...(weak.length > 0
      ? [{ kind: "not_passed" as const, message: `Not every test passed. ${missesInWords(weak, statusOf)}` }]
      : []),
    ...flagTests("contradiction", "The log shows a failure before the pass of", contradicted),
  ];
}

const OPENING = /= test (session|process) starts =/;
/** The last words of pytest, unittest, SymPy's runner, Go, Cargo, Jest, Vitest, Mocha and TAP. */
const CLOSING =
  /\d (passed|failed|errors?|skipped|xfailed)\b.* in [\d.]+ ?s|^Ran \d+ tests? in |tests finished: |^(ok|FAIL)\s+\S+\s+([\d.]+s|\(cached\))|^test result: |^\s*Tests:?\s+\d|\d+ passing|^# (tests|pass) +\d/m;

/** Code that prints passes and then ends the process leaves the runner no time for its summary. */
function unfinished(log: string, review: PatchReview): StrictFlag[] {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: colours
  const plain = log.replace(/\x1b\[[\d;]*m/g, "");
  return (OPENING.test(plain) || review.endsProcess) && !CLOSING.test(plain)
    ? [{ kind: "unfinished_run", message: "The test runner ended without its summary." }]
    : [];
}
