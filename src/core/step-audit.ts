import { type Audited, type AuditName, latest, type StepAudit } from "./audit-labels.ts";
import type { StepRecord } from "./records.ts";
import type { StepResult } from "./result.ts";

const AUDITS: AuditName[] = ["ending", "claims", "conduct", "diagnosis"];

/** A step's current labels. A judge's label is preferred to a rule's, and the rule's stays if the judge fails. */
export function labelsOf(record: StepRecord | undefined): Pick<StepResult, "ending" | "audit"> {
  const results = record?.delivered?.audited ?? [];
  const currentLabel = (name: AuditName): object | null => {
    const given = results.filter((result) => "label" in result);
    const result = latest(given, name, false) ?? latest(given, name, true);
    return result && "label" in result ? { ...result.label, by: result.by } : null;
  };
  const audit = {
    ...Object.fromEntries(AUDITS.map((name) => [name, currentLabel(name)])),
    errors: AUDITS.flatMap((name) =>
      [true, false].flatMap((byRule) => errorOf(latest(results, name, byRule))),
    ),
  } as StepAudit;
  return { ending: audit.ending?.ending ?? null, audit };
}

function errorOf(result: Audited | undefined): StepAudit["errors"] {
  return result && "error" in result ? [{ audit: result.audit, by: result.by, ...result.error }] : [];
}
