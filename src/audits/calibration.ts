import type { Audited } from "../core/audit-labels.ts";
import { type Calibration, QUESTIONS, type SampleQuestion } from "../core/calibration.ts";
import { agreementOf } from "../lib/stats/agreement.ts";
import { interleave, type ScoredStep, strataOf } from "./sampling.ts";

/** A row's id in the sample. The prefix keeps a spreadsheet from reading it as a number. */
export function rowId(question: SampleQuestion, { id }: ScoredStep): string {
  return `${question}-${id}`;
}

/**
 * Samples equally many steps of each label, passed and failed, so that rare labels are checked too. The order is
 * random.
 */
export function sampleForPerson(question: SampleQuestion, steps: ScoredStep[], size: number): ScoredStep[] {
  const chosen = new Set(interleave(strataFor(question, steps)).slice(0, size));
  // Sorting by the reversed id hides which rows came from a rare stratum, since those lie further down the list.
  const place = ({ id }: ScoredStep): string => id.slice(5);
  return [...chosen].sort((a, b) => (place(a) < place(b) ? -1 : 1));
}

/** Compares a person's answers, by row id, with those of each rule and judge that labelled the same steps. */
export function calibrate(
  question: SampleQuestion,
  steps: ScoredStep[],
  person: Map<string, string>,
): Calibration[] {
  const strata = strataFor(question, steps);
  const labellers = new Set(strata.flat().flatMap((step) => [...answersOf(question, step).keys()]));
  return [...labellers].flatMap((by) => {
    const compared = strata
      .map((stratum) => ({
        size: stratum.length,
        pairs: stratum.flatMap((step): [string, string][] => {
          const [own, other] = [person.get(rowId(question, step)), answersOf(question, step).get(by)];
          return own && other ? [[own, other]] : [];
        }),
      }))
      .filter(({ pairs }) => pairs.length > 0);
    const pairs = compared.flatMap((stratum) => stratum.pairs);
    if (pairs.length === 0) return [];
    const total = compared.reduce((sum, { size }) => sum + size, 0);
    const weighted =
      compared.reduce((sum, { size, pairs }) => sum + size * agreementOf(pairs).agreement.value, 0) / total;
    const rowOf = (own: string): Record<string, number> =>
      Object.fromEntries(
        QUESTIONS[question].map((other) => [
          other,
          pairs.filter(([a, b]) => a === own && b === other).length,
        ]),
      );
    const confusion = Object.fromEntries(QUESTIONS[question].map((own) => [own, rowOf(own)]));
    return { question, by, ...agreementOf(pairs), weighted_agreement: weighted, confusion };
  });
}

/** By the first label that a step was given, which no later audit changes. */
function strataFor(question: SampleQuestion, steps: ScoredStep[]): ScoredStep[][] {
  const labelled = steps.filter((step) => answersOf(question, step).size > 0);
  return strataOf(labelled, (step) => `${[...answersOf(question, step).values()][0]} ${step.passed}`);
}

/** Each labeller's latest answer. */
function answersOf(question: SampleQuestion, { results }: ScoredStep): Map<string, string> {
  const answerIn = (result: Audited): unknown => "label" in result && Reflect.get(result.label, question);
  return new Map(results.filter(answerIn).map((result) => [result.by, String(answerIn(result))]));
}
