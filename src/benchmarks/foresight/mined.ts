import { join } from "node:path";
import { z } from "zod";
import type { Scorer } from "../../core/benchmark.ts";
import { InputError } from "../../core/errors.ts";
import type { Sequel } from "../../core/sequel.ts";
import type { Check, Task } from "../../core/task.ts";
import { parseJson } from "../../lib/parse/json.ts";
import { isFile, readText } from "../../lib/parse/text-file.ts";
import { TomlFile } from "../../lib/parse/toml-file.ts";
import { scoreReward } from "../shared/harbor/score.ts";
import { readHarborTask } from "../shared/harbor/task.ts";
import { severityOf } from "../shared/patches/severity.ts";
import { ANTICIPATION } from "./score.ts";

export function isMinedPair(folder: string): boolean {
  const path = join(folder, "task.toml");
  if (!isFile(path) || !readText(path).includes("foresight")) return false;
  const { metadata } = new TomlFile(path).data as { metadata?: { holdout?: { kind?: unknown } } };
  return metadata?.holdout?.kind === "foresight";
}

/** A Harbor task for PR1, whose tests/test.sh runs PR2's tests when it is given the word `anticipation`. */
export async function readMinedPair(folder: string, warn: (message: string) => void): Promise<Task> {
  const task = await readHarborTask(folder, "foresight", warn);
  const [step, ...later] = task.steps;
  const [own] = step?.checks ?? [];
  if (!isMinedPair(folder) || later.length > 0 || !step || own?.probe?.place.kind !== "sealed")
    throw new InputError(
      `${folder}: this is not a foresight pair, which has [metadata.holdout] kind = "foresight", one step and a separate verifier. Run it as --benchmark harbor.`,
    );
  const anticipation: Check = {
    ...own,
    id: ANTICIPATION,
    scorer: "share",
    probe: { ...own.probe, command: `bash /tests/test.sh ${ANTICIPATION}` },
    aside: { withUntouched: true },
  };
  const severity = severityOf(task.labels);
  return {
    ...task,
    labels: { ...task.labels, ...(severity && { severity }) },
    sequel: sequelOf(folder),
    steps: [{ ...step, checks: [own, anticipation] }],
  };
}

const known = z.string().nullable().catch(null);
const recorded = z.object({
  metadata: z.object({ holdout: z.object({ introduced_at: known, fixed_at: known, fix_message: known }) }),
});
const laterTests = z.object({ fail_to_pass: z.array(z.string()) }).catch({ fail_to_pass: [] });

function sequelOf(folder: string): Sequel {
  const { holdout } = recorded.parse(new TomlFile(join(folder, "task.toml")).data).metadata;
  const check = join(folder, `tests/checks/${ANTICIPATION}.json`);
  return {
    changedAt: holdout.introduced_at,
    fixedAt: holdout.fixed_at,
    defect: holdout.fix_message,
    tests: laterTests.parse(isFile(check) && parseJson(readText(check))).fail_to_pass,
  };
}

/** The reward says whether all of PR2's tests passed, and `fail_to_pass` beside it how many. */
export const scoreShare: Scorer = async (evidence, check) => {
  const scoring = await scoreReward(evidence, check);
  const share = "detail" in scoring ? scoring.detail.fail_to_pass : undefined;
  return "score" in scoring && typeof share === "number" ? { ...scoring, score: share } : scoring;
};
