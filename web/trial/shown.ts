import type { StepResult } from "../../src/core/result.ts";
import type { StepEvidence } from "../../src/results/viewer/pages/protocol.ts";

/** What each tab of a trial is given. */
export interface TabProps {
  step: StepResult;
  evidence: StepEvidence;
  withheld: string | null;
  /** The trajectory's step that a link has led to. */
  cited: number | null;
  cite(traceStep: number): string;
}
