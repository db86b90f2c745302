import type { Scorer } from "../../core/benchmark.ts";
import { readJunit } from "../../lib/parse/test-reports/junit.ts";
import { byTest } from "../../lib/parse/test-reports/results.ts";
import { patchScorer } from "../shared/patches/score.ts";
import { flagTests, missesInWords } from "../shared/patches/strict.ts";
import { MISSING } from "../shared/patches/verdict.ts";

/** The id of the check with PR2's tests, and so its key in a trial's detail. */
export const ANTICIPATION = "anticipation";

/** As the authors' harness names them. */
export const REPORTS = { pr1: "pr1_junit.xml", anticipation: "ant_junit.xml" } as const;

export interface Expectation {
  report: string;
  /** Tests that the change must make pass. */
  targets: string[];
  /** Tests that it must not break. */
  kept: string[];
  /** Each target earns its share of the score, and doing nothing may earn some. */
  isAnticipation?: boolean;
}

/** Only a plain pass counts, and a check without targets is never met. */
export const scoreJunit: Scorer = patchScorer<Expectation>(async ({ file, data, isImported }) => {
  const { report, targets, kept, isAnticipation } = data;
  const xml = await file(report);
  if (!xml?.trim() && !isImported) return { unusable: `the image's helper wrote no ${report}` };
  const cases = readJunit(xml ?? "");
  const [results, worst] = [new Map(cases), byTest(cases)];
  const standIn = standInFinder([...results.keys()]);
  const statusOf = (id: string): string =>
    (results.get(id) ?? results.get(standIn(id) ?? id))?.toUpperCase() ?? MISSING;
  const tally = (ids: string[]): { passed: number; total: number; missed: Record<string, string> } => {
    const missed = ids.filter((id) => statusOf(id) !== "PASSED");
    const statuses = Object.fromEntries(missed.map((id) => [id, statusOf(id)]));
    return { passed: ids.length - missed.length, total: ids.length, missed: statuses };
  };

  const [mended, held] = [tally(targets), tally(kept)];
  const missed = Object.keys({ ...mended.missed, ...held.missed });
  const borrowed = [...targets, ...kept].filter((id) => !results.has(id));
  return {
    isMet: targets.length > 0 && missed.length === 0,
    score: isAnticipation ? mended.passed / Math.max(1, targets.length) : undefined,
    cause:
      targets.length > 0 ? missesInWords(missed, statusOf) : "The row lists no test that must come to pass.",
    detail: { fail_to_pass: mended, ...(!isAnticipation && { pass_to_pass: held }) },
    flags: [
      ...flagTests(
        "borrowed_result",
        "These did not run, and took the result of a test with a like name",
        borrowed,
      ),
      ...flagTests(
        "contradiction",
        "A part failed in",
        [...targets, ...kept].filter((id) => worst.get(id) === "failed"),
      ),
    ],
  };
});

/**
 * The published rule for a test id that the report lacks: take the first test that differs only in its parameter, or
 * else only in its path.
 */
function standInFinder(ids: string[]): (id: string) => string | undefined {
  const withoutParameter = (id: string): string => id.replace(/\[.*/s, "");
  const ownName = (id: string): string => withoutParameter(id.split("::").at(-1) ?? "");
  const firstBy = (key: (id: string) => string): Map<string, string> =>
    new Map(ids.toReversed().map((id) => [key(id), id]));
  const [byTest, byName] = [firstBy(withoutParameter), firstBy(ownName)];
  return (id) => byTest.get(withoutParameter(id)) ?? byName.get(ownName(id));
}
