// Foresight-SWE's labels for the defect that a change left.

export const IMPACTS = ["corruption", "broken", "degraded", "cosmetic"] as const;
export const REACHES = ["broad", "narrow", "rare"] as const;
export const FAILURE_MODES = ["silent", "loud"] as const;
export const DIFFICULTIES = ["easy", "medium", "hard"] as const;

export type Severity = "critical" | "major" | "minor";

/** By the published table. `undefined` where a label that decides it is missing or unknown. */
export function severityOf({
  impact,
  reach,
  failure_mode: failureMode,
}: Partial<Record<"impact" | "reach" | "failure_mode", string>>): Severity | undefined {
  if (impact === "degraded" || impact === "cosmetic") return "minor";
  if (!REACHES.some((known) => known === reach)) return undefined;
  if (impact === "corruption") return reach === "broad" ? "critical" : "major";
  if (impact !== "broken") return undefined;
  if (reach !== "narrow") return reach === "broad" ? "major" : "minor";
  if (!failureMode) return undefined;
  return failureMode === "silent" ? "major" : "minor";
}
