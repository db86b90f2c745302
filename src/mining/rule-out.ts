import type { Candidate } from "./draft.ts";
import { type Change, filesWithChangedTests, touches } from "./history/changes.ts";
import type { Repository } from "./history/repository.ts";

/** Why a change can be neither a task nor the fix of a pair, where that is plain without running anything. */
export async function ruleOut(repository: Repository, change: Change): Promise<Candidate["ruledOut"]> {
  if (!touches(change, "source")) return { reason: "no-source", message: "It changes no source file." };
  if ((await filesWithChangedTests(repository, change)).length > 0) return undefined;
  return { reason: "no-tests", message: "It changes no test." };
}
