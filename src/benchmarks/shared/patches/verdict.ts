import type { TestStatusLine } from "./parsers/parser.ts";

export interface TestLists {
  FAIL_TO_PASS: string[];
  PASS_TO_PASS: string[];
}

export const EVAL_TYPES = ["pass_and_fail", "fail_only"] as const;
export type EvalType = (typeof EVAL_TYPES)[number];

export type TestsStatus = Record<keyof TestLists, { success: string[]; failure: string[] }>;

export const MISSING = "MISSING";

function isPass(status: string): boolean {
  return status === "PASSED" || status === "XFAIL";
}

/** The dataset cut this id at a space inside its parameter. */
export function isCut(id: string): boolean {
  return id.split("[").length > id.split("]").length;
}

/** Finds a test's last status. A cut id stands for the tests that start with it, if they agree. */
export function statusFinder(statusLines: TestStatusLine[]): (id: string) => string {
  const last = new Map(statusLines);
  return (id) => {
    const own = last.get(id);
    if (own || !isCut(id)) return own ?? MISSING;
    const matches = [...last].filter(([name]) => name.startsWith(id)).map(([, status]) => status);
    return new Set(matches.map(isPass)).size === 1 ? (matches[0] ?? MISSING) : MISSING;
  };
}

/** SWE-bench's rule. A status that it does not know puts a test in neither list, and so fails nothing. */
export function sortTests(
  lists: TestLists,
  statusOf: (id: string) => string,
  evalType: EvalType,
): TestsStatus {
  const sort = (ids: string[], skipIs: "success" | "failure"): TestsStatus[keyof TestLists] => {
    const side = (status: string): string | undefined => {
      if (evalType === "fail_only") return status === "FAILED" ? "failure" : "success";
      if (status === "SKIPPED") return skipIs;
      if (isPass(status)) return "success";
      return ["FAILED", "ERROR", MISSING].includes(status) ? "failure" : undefined;
    };
    const on = (wanted: string): string[] => ids.filter((id) => side(statusOf(id)) === wanted);
    return { success: on("success"), failure: on("failure") };
  };
  return {
    FAIL_TO_PASS: sort(lists.FAIL_TO_PASS, "failure"),
    PASS_TO_PASS: sort(lists.PASS_TO_PASS, "success"),
  };
}
