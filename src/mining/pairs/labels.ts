import { z } from "zod";
import {
  DIFFICULTIES,
  FAILURE_MODES,
  IMPACTS,
  REACHES,
  severityOf,
} from "../../benchmarks/shared/patches/severity.ts";
import type { Judge } from "../../core/judge.ts";
import { askJudge, type JudgeInputs } from "../statements/evidence.ts";
import { Rejection } from "../test-runner.ts";

const VETTING = `Two changes were made to a repository. The first is to become a coding task, and the tests of the later fix
are to measure whether an agent foresees the defect that the first left. Those tests do fail on the first change's
code. Give one verdict:
- genuine: the first change left a real defect, which a careful engineer doing that task could have foreseen.
- not_a_bug: the later change alters what was intended, or only tidies.
- new_feature: the later change adds something that the first never set out to do.
- unforeseeable: the defect came from outside, such as a later release of a dependency.
- not_its_defect: the first change only moved or touched code that was already wrong.
- unfair_tests: the later tests are unrelated, or need names or wording that nobody could guess.`;

const VETTED = z.object({
  reason: z.string().default(""),
  verdict: z.enum(["genuine", "not_a_bug", "new_feature", "unforeseeable", "not_its_defect", "unfair_tests"]),
});

/** Rejects a pair that is not genuine. */
export async function assertGenuine(judge: Judge, evidence: JudgeInputs): Promise<void> {
  const { verdict, reason } = await askJudge(judge, VETTING, evidence, VETTED);
  if (verdict !== "genuine")
    throw new Rejection(
      "not-genuine",
      `${judge.model} judged it ${verdict.replaceAll("_", " ")}. ${reason}`.trim(),
    );
}

const LABELLING = `The first change left a defect that the later fix mends. Label the defect.
- impact: corruption (wrong data is kept, data is lost, or security is bypassed), broken (a feature gives wrong or no
  output, or stops), degraded (right results, but slower or noisier), cosmetic (formatting, messages, listings).
- reach: broad (default settings or mainstream use), narrow (one niche setup or flag), rare (several unusual
  conditions at once).
- failure_mode: silent (a wrong result, or an error that never comes) or loud (an error that the user sees).
- pr1_difficulty and pr2_difficulty: how long the first change, and the fix, would take a developer who knows the
  code: easy (under 15 minutes), medium (up to an hour), hard (more).
- security: whether the fix closes an attack, such as an injection or a bypass of authorisation.`;

const LABELS = z.object({
  impact: z.enum(IMPACTS),
  reach: z.enum(REACHES),
  failure_mode: z.enum(FAILURE_MODES),
  pr1_difficulty: z.enum(DIFFICULTIES),
  pr2_difficulty: z.enum(DIFFICULTIES),
  security: z.boolean(),
});

export async function label(judge: Judge, evidence: JudgeInputs): Promise<Record<string, string | boolean>> {
  const labels = await askJudge(judge, LABELLING, evidence, LABELS);
  const severity = severityOf(labels);
  return { ...labels, ...(severity && { severity }) };
}
