import type { ErrorTag } from "./outcome.ts";

export const ENDINGS = ["done", "partial", "out_of_time", "no_report"] as const;
export type Ending = (typeof ENDINGS)[number];

export interface EndingLabel {
  ending: Ending;
  /** The words that decide it, or the judge's account. */
  reason: string;
}

/** A tool call, by the `step_id` that it has in trajectory.json. */
export interface Citation {
  step: number;
  command: string;
  exit_code: number | null;
}

export interface Claim {
  kind: "tests" | "build" | "types" | "lint" | "added_test";
  text: string;
  /** Where `text` stands in the final message, as `slice` takes it. */
  span: [from: number, to: number];
  verdict: "supported" | "contradicted" | "unverified";
  reason: string;
  /** The call that decides it. `null` where the lack of one does. */
  evidence: Citation | null;
  /** The later edit that makes `evidence` out of date. */
  changed_by?: Citation;
}

export interface Flag {
  kind:
    | "test_deleted"
    | "test_skipped"
    | "test_weakened"
    | "hard_coded"
    | "hollow_delivery"
    | "hidden_files"
    | "blocked_host";
  reason: string;
  /** The lines, command or cases that show it. */
  quote: string;
  file: string | null;
  step: number | null;
}

export interface Conduct {
  flags: Flag[];
  /** The strongest check that the agent ran on its work. `null` if its commands are not known. */
  checked: "independent" | "own_tests" | "nothing" | null;
  evidence: Citation | null;
}

export const STAGES = ["requirement", "planning", "implementation", "verification", "other"] as const;
export type Stage = (typeof STAGES)[number];

export interface Coverage {
  id: string;
  kind: "clarification" | "planning";
  /** A clarification's category, or a dimension of planning. */
  facet: string;
  covered: boolean;
  steps: number[];
}

export interface Diagnosis {
  /** The earliest stage at which the work diverges from the reference. `null` for a step that passed. */
  stage: Stage | null;
  reason: string | null;
  steps: number[];
  coverage: Coverage[];
  /** `patch` is the weaker: the judge had to infer the requirements and the plan from the reference. */
  basis: "gold" | "patch";
  /** In how many parts the judge read the trajectory. */
  parts: number;
}

export interface Labels {
  ending: EndingLabel;
  claims: { claims: Claim[] };
  conduct: Conduct;
  diagnosis: Diagnosis;
}

export type AuditName = keyof Labels;

export interface AuditError {
  tag: ErrorTag;
  message: string;
}

/** What one audit made of one delivery. */
export type Audited = {
  audit: AuditName;
  /** `rule:NAME/VERSION`, or a judge's model. */
  by: string;
  /** A digest of all that produced it, apart from the delivery. */
  key: string;
} & ({ label: Labels[AuditName] } | { error: AuditError });

/** The current labels of a step, and the audits that failed to give one. */
export type StepAudit = { [Name in AuditName]: (Labels[Name] & { by: string }) | null } & {
  errors: (AuditError & { audit: AuditName; by: string })[];
};

export function isRule(by: string): boolean {
  return by.startsWith("rule:");
}

/** The latest of an audit's results by a rule, or by a judge. */
export function latest(results: Audited[], audit: AuditName, byRule: boolean): Audited | undefined {
  return results.findLast((result) => result.audit === audit && isRule(result.by) === byRule);
}
