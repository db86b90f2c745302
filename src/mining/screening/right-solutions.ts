import type { RightSolution } from "../../engine/check/screening.ts";
import type { FreeNames } from "./free-names.ts";
import { withoutParts } from "./parts.ts";
import { renamed, withFormerNames, withoutUsersOf } from "./renaming.ts";
import type { Rewording } from "./rewording.ts";
import { notPassed, requiredTests, runOn, type Subject, withoutTests, withTestsOf } from "./subject.ts";

/** What one right solution showed. The subject lacks the tests that failed it, so none may be left to turn. */
export interface Tried {
  subject: Subject;
  record: RightSolution;
}

/** Runs the tests on the reference with other names, and sets aside those that fail. */
export async function tryOtherNames(subject: Subject, free: FreeNames): Promise<Tried> {
  const about = { kind: free.kind, changed: free.module ? [free.path] : free.names };
  const tree = await renamed(subject, free);
  const run = await runOn(subject, tree);
  // Tests that passed before the change can be read in the repository, so they may use its old private names.
  const judged = (one: Subject): string[] =>
    free.isNew || free.module ? requiredTests(one) : one.tests.failToPass;
  const failed = notPassed(judged(subject), run);
  if (failed.length === 0) return tried(about, subject, subject);

  // The solution is right only as far as it passes tests that use its own names.
  const control = await runOn(subject, tree, { tests: tree });
  const passes = new Set(
    [...control.results].flatMap(([id, status]) => (status === "passed" ? withFormerNames(id) : [])),
  );
  const unfair = failed.filter((id) => passes.has(withFormerNames(id)));
  if (unfair.length === 0) return { subject, record: { ...about, result: "invalid", set_aside: [] } };

  const didNotLoad = unfair.some((id) => !run.results.has(id));
  const pruned = didNotLoad && (await withTestsOf(subject, await withoutUsersOf(subject, free)));
  if (!pruned) return tried(about, subject, withoutTests(subject, unfair));
  const required = new Set(requiredTests(subject));
  const earlierSetAside = requiredTests(pruned).filter((id) => !required.has(id));
  const stillFailing = notPassed(judged(pruned), await runOn(pruned, tree));
  return tried(about, subject, withoutTests(pruned, [...earlierSetAside, ...stillFailing]));
}

/** Runs the tests on the reference with other messages, and sets aside those that fail. */
export async function tryOtherWording(subject: Subject, rewordings: Rewording[]): Promise<Tried> {
  const about = { kind: "wording", changed: [...new Set(rewordings.map(({ literal }) => literal))] };
  const run = await runOn(subject, await withoutParts(subject.runner.trees, subject.change.head, rewordings));
  const failed = notPassed(requiredTests(subject), run);
  // Other words can fail a test, but they cannot keep it from running.
  if (failed.length > 0 && failed.every((id) => !run.results.has(id)))
    return { subject, record: { ...about, result: "invalid", set_aside: [] } };
  return tried(about, subject, withoutTests(subject, failed));
}

function tried(about: Pick<RightSolution, "kind" | "changed">, before: Subject, subject: Subject): Tried {
  const kept = new Set(requiredTests(subject));
  const setAside = requiredTests(before).filter((id) => !kept.has(id));
  return {
    subject,
    record: { ...about, result: setAside.length > 0 ? "failed" : "passed", set_aside: setAside },
  };
}
