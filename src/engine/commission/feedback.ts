import type { CaseResult, Commission } from "../../core/commission.ts";
import { average } from "../../lib/stats/estimates.ts";

const PASS_MARK = 60;

/** This is only information for the builder. Passing does not end its turn. */
export function hasPassed(results: CaseResult[]): boolean {
  return results.every(({ gate }) => !gate) && average(results.map(({ score }) => score)) > PASS_MARK;
}

/** What the agent reads of a round. It holds no output and no log. */
export function feedbackOf(results: CaseResult[], { feedback: depth }: Commission): string {
  if (results.length === 0) return "Accepted. There are no dev cases to score it on.\n";
  const sections = results.map(({ id, score, gate, feedback = [] }) => {
    const heading = `## ${id}: ${Number(score.toFixed(2))}, ${gate ? "invalid" : "valid"}\n`;
    const reasons = depth === "reasons" ? [...(gate ? [gate] : []), ...feedback] : [];
    return heading + reasons.map((reason) => `- ${reason}\n`).join("");
  });
  return sections.join("\n");
}
