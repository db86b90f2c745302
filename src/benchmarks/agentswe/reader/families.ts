import type { FreezeRule } from "../../../core/commission.ts";
import type { Family } from "./schema.ts";

/** The defaults of a family of tasks. */
export interface FamilyRules {
  freeze: FreezeRule;
  rounds: number;
  builderSec: number;
  caseSec: number;
  /** Its own way to run a delivery. */
  own?: { run: string; entry: string; outputs: string[] };
  reserved: string[];
}

const HOUR = 3600;
const RESERVED = ["test_cases", "evaluator", "rubric", "rubric.md", "meta", "submissions", ".env"];

export const FAMILY_RULES: Record<Family, FamilyRules> = {
  creation: {
    freeze: "workspace",
    rounds: 10,
    builderSec: 8 * HOUR,
    caseSec: 600,
    reserved: RESERVED,
    own: {
      run: "python3 run_agent.py --input {case}/input.md --output {output}",
      entry: "run_agent.py",
      outputs: ["run_report.json"],
    },
  },
  editing: { freeze: "last-accepted", rounds: 5, builderSec: 5 * HOUR, caseSec: 600, reserved: [] },
  optimization: {
    freeze: "best",
    rounds: 5,
    builderSec: 16 * HOUR,
    caseSec: 900,
    reserved: RESERVED,
    own: {
      run: "python3 run_harness.py --input {case}/input.jsonl --output {output}/predictions.jsonl --run-dir {output}",
      entry: "run_harness.py",
      outputs: ["predictions.jsonl"],
    },
  },
};
