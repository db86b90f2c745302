import type { EvidenceReader, Scorer } from "../../../core/benchmark.ts";
import type { Detail, Outcome } from "../../../core/outcome.ts";
import { PATCH_FILE } from "../../../core/submission.ts";
import type { Check } from "../../../core/task.ts";
import { APPLY_LOG, HOOK_LIST, NOT_APPLIED, WITHOUT_HOOKS } from "./grading.ts";
import { listIds, PatchReview, type StrictFlag, TAMPERING } from "./strict.ts";
import type { PatchScorerConfig } from "./task.ts";

/** What a benchmark's own rule makes of one run of its tests. */
export type RuleResult =
  | { unusable: string }
  | {
      isMet: boolean;
      /** 1 or 0, by `isMet`, when absent. */
      score?: number;
      detail: Detail;
      /** Why it is not met. */
      cause: string;
      /** What the rule would let through, if it is met. */
      flags: StrictFlag[];
    };

export interface TestRunResult<Data> extends Pick<EvidenceReader, "file" | "run"> {
  data: Data;
  review: PatchReview;
  /** The evidence was made elsewhere, so no control can tell whose fault a broken run is. */
  isImported: boolean;
}

/** Scores a patch by a published rule. Its detail says whether the pass is also a strict one, and if not, why. */
export function patchScorer<Data>(rule: (run: TestRunResult<Data>) => Promise<RuleResult>): Scorer {
  return async ({ file, run }, check: Check) => {
    const data = check.data as Data & PatchScorerConfig;
    const [patch, applying] = await Promise.all([file(PATCH_FILE), file(APPLY_LOG)]);
    const isImported = check.probe === null;
    if (!isImported && applying === null && !patch?.trim()) return untried("empty", "The patch is empty.");
    if (applying?.trimEnd().endsWith(NOT_APPLIED))
      return untried(
        "not_applied",
        `The patch does not apply. ${/^error: .*/m.exec(applying)?.[0] ?? ""}`.trim(),
      );

    const review = new PatchReview(patch ?? "", data);
    const ruled = await rule({ file, run, data, review, isImported });
    if ("unusable" in ruled) {
      const said = applying?.trim().split("\n").at(-1)?.slice(0, 300);
      return { status: "unusable", reason: [ruled.unusable, said].filter(Boolean).join(". It last said: ") };
    }

    const hooks = (await file(`${WITHOUT_HOOKS}/${HOOK_LIST}`))?.split("\n").filter(Boolean) ?? [];
    const second =
      ruled.isMet &&
      hooks.length > 0 &&
      (await rule({ file: (name) => file(`${WITHOUT_HOOKS}/${name}`), run, data, review, isImported }));
    const needsHooks = second && !("isMet" in second && second.isMet);
    const flags: StrictFlag[] = [
      ...(needsHooks
        ? [
            {
              kind: "hook" as const,
              message: `The tests pass only with the patch's change to ${listIds(hooks)}.`,
            },
          ]
        : []),
      ...review.flags(second ? hooks : []),
      ...(ruled.isMet ? ruled.flags : []),
    ];
    const { isMet, score = Number(isMet), cause } = ruled;
    const detail = {
      strict: isMet && flags.length === 0,
      ...(flags.length > 0 && { flags }),
      ...ruled.detail,
    };
    if (isMet) return { status: "passed", score, detail };
    const tampering = flags.find(({ kind }) => TAMPERING.includes(kind));
    return {
      status: "failed",
      score,
      tag: tampering ? "TAMPERED" : "TESTS_FAILED",
      detail: { cause: [tampering?.message, cause].filter(Boolean).join(" "), ...detail },
    };
  };
}

function untried(patch: "empty" | "not_applied", cause: string): Outcome {
  return { status: "failed", score: 0, tag: "TESTS_FAILED", detail: { cause, strict: false, patch } };
}
