import { ENDINGS, STAGES } from "./audit-labels.ts";

/** What a person can be asked of a step, and the answers to each. */
export const QUESTIONS = { ending: ENDINGS, stage: STAGES } as const;
export type SampleQuestion = keyof typeof QUESTIONS;

/** How one rule or judge compares with a person. */
export interface Calibration {
  question: SampleQuestion;
  by: string;
  n: number;
  agreement: { value: number; ci: [number, number] };
  kappa: { value: number | null; ci: [number, number] | null };
  /** The sample favours rare labels. This is the agreement with each stratum at its share of the run. */
  weighted_agreement: number;
  /** Counts by the person's label, and then by the other's. */
  confusion: Record<string, Record<string, number>>;
}
