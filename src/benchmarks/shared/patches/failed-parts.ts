import { flagTests, type StrictFlag } from "./strict.ts";

/** How pytest, pytest-subtests and unittest report a subtest that failed, in a summary or beside its test. */
const FAILED_PART = [
  /\bSUBFAIL(?:ED)?\b.*? (\S+::\S+)/g,
  /^(\S+::\S+) .*\bSUBFAIL(?:ED)?\b/gm,
  /^(?:FAIL|ERROR): (\S+ \(\S+\)) [[(]/gm,
];

/** A runner may call a test passed though one of its subtests failed. The strict score does not. */
export function failedPartFlags(log: string, tests: string[]): StrictFlag[] {
  const failed = new Set(FAILED_PART.flatMap((pattern) => [...log.matchAll(pattern)].map(([, id]) => id)));
  return flagTests(
    "contradiction",
    "A subtest failed in",
    tests.filter((id) => failed.has(id)),
  );
}
