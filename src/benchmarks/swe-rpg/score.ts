import type { Scorer } from "../../core/benchmark.ts";
import type { ScorerJobResult } from "../../core/scorer-job.ts";
import { parseJson } from "../../lib/parse/json.ts";
import { failedPartFlags } from "../shared/patches/failed-parts.ts";
import { patchScorer, type TestRunResult } from "../shared/patches/score.ts";
import { missesInWords } from "../shared/patches/strict.ts";
import { MISSING, type TestLists } from "../shared/patches/verdict.ts";
import { parsingJob, RESULTS_LOG, STATUSES } from "./stages.ts";

export interface Expectation extends TestLists {
  /** Python that defines `parser(log)`. */
  parser: string;
}

const IN_WORDS: Record<string, string> = { pass: "PASSED", fail: "FAILED", skip: "SKIPPED" };

/** An object's hash, which the JVM prints into a parameterised test's name, and which changes with every run. */
const JVM_HASH = /@[\da-f]{1,8}\b/g;

/** The released evaluator's rule: no listed test fails, and one target passes. The paper's, that all pass, is the strict one. */
export const scoreStatuses: Scorer = patchScorer<Expectation>(async (run) => {
  const { data, review } = run;
  const parsing = await parse(run);
  if ("failure" in parsing) return { unusable: parsing.failure };
  const parsed = parseJson(parsing.output);
  if (typeof parsed !== "object" || parsed === null)
    return { unusable: "the row's log_parser gave no result" };
  const statuses = new Map(Object.entries(parsed).map(([id, status]) => [id, IN_WORDS[status] ?? "FAILED"]));
  const statusOf = (id: string): string => statuses.get(id) ?? MISSING;
  const { FAIL_TO_PASS: targets, PASS_TO_PASS: kept } = data;
  const failed = [...targets, ...kept].filter((id) => statusOf(id) === "FAILED");

  const withoutHashes = new Map<string, string>();
  for (const [id, status] of statuses) {
    const name = id.replace(JVM_HASH, "");
    if ((withoutHashes.get(name) ?? "PASSED") === "PASSED") withoutHashes.set(name, status);
  }
  const strictStatusOf = (id: string): string =>
    statuses.get(id) ?? withoutHashes.get(id.replace(JVM_HASH, "")) ?? MISSING;
  const excused = review.skipsTests ? ["PASSED"] : ["PASSED", "SKIPPED"];
  const weak = [
    ...targets.filter((id) => strictStatusOf(id) !== "PASSED"),
    ...kept.filter((id) => !excused.includes(strictStatusOf(id))),
  ];

  const counts = (ids: string[]): Record<string, number> =>
    Object.fromEntries(
      [...Object.values(IN_WORDS), MISSING].map((status) => [
        status.toLowerCase(),
        ids.filter((id) => statusOf(id) === status).length,
      ]),
    );
  const message = `Not every test passed. ${missesInWords(weak, strictStatusOf)}`;
  return {
    isMet: failed.length === 0 && targets.some((id) => statusOf(id) === "PASSED"),
    cause: missesInWords(failed.length > 0 ? failed : targets, statusOf),
    detail: {
      fail_to_pass: counts(targets),
      pass_to_pass: counts(kept),
      ...(failed.length > 0 && { failed }),
    },
    flags: [
      ...(weak.length > 0 ? [{ kind: "not_passed" as const, message }] : []),
      ...failedPartFlags((await run.file(RESULTS_LOG)) ?? "", [...targets, ...kept]),
    ],
  };
});

/** The image's own Python has run the parser, if it has one. */
async function parse({ file, run, data }: TestRunResult<Expectation>): Promise<ScorerJobResult> {
  const output = await file(STATUSES);
  if (output !== null) return { output };
  const log = await file(RESULTS_LOG);
  if (log === null) return { failure: "the row's commands did not run to their end" };
  const result = await run(parsingJob(data.parser, log));
  return "failure" in result ? { failure: `the row's log_parser failed (${result.failure})` } : result;
}
