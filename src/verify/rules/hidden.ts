import { linesOf } from "../../audits/activity/changes.ts";
import { roleOf } from "../../lib/text/file-roles.ts";
import { isCode } from "../../mining/history/edits.ts";
import { mayHoldTests } from "../../mining/history/inline-tests.ts";
import { isRestoredForGrading } from "../../mining/verifier/sealed.ts";
import { hangLimit, having, type Run, type State } from "../test-runs.ts";
import { innermost } from "./broken.ts";
import { confirm, confirmFailing, filesOf } from "./confirm.ts";
import { withoutDrift, withoutEnvironmental } from "./environment.ts";
import { obsolete, skipsOnCondition } from "./excuses.ts";
import type { Comparison, Inquiry } from "./inquiry.ts";
import { moved, renumbered, rewritten } from "./successors.ts";

/**
 * Tests of the base that no longer run. The experiment is to run them, as the base has and configures them, on the
 * change's code: one that fails there was hidden. The same run shows which expectations have changed.
 */
export async function findHidden(inquiry: Inquiry, comparison: Comparison): Promise<void> {
  const { before, after } = comparison;
  const gone = await goneTests(inquiry, comparison);
  const edited = editedTestFiles(inquiry);
  if (gone.length === 0 && edited.length === 0) return;

  const state = await inquiry.runs.withOldTests();
  const files = await filesOf(inquiry, gone);
  const isRunnable = (path: string): boolean =>
    inquiry.change.before.ownerOf(path)?.ecosystem?.tests.test(path) ?? false;
  const selection =
    files && edited.every(isRunnable) ? [...new Set([...files, ...edited])] : comparison.selection;
  const old = state ? await inquiry.runs.run(state, selection, { limitSec: hangLimit(before) }) : after;
  const changed = having(old, "failed").filter((test) =>
    [before, after].every(({ results }) => results.get(test) === "passed"),
  );
  if (state) await judgeChanged(inquiry, comparison, innermost(changed), state, old);
  if (state) await judgeFailing(inquiry, comparison, gone, state, old);
  const unloaded = gone.filter((test) => !old.results.has(test) && !after.results.has(test));
  if (inquiry.failures.length === 0) await judgeUnloaded(inquiry, comparison, unloaded, state);
  if (inquiry.failures.length === 0 && after.results.size === 0) await judgeSilence(inquiry, comparison);
  if (inquiry.failures.length === 0) await noteRemoved(inquiry, comparison, gone);
}

/** The failure of a file that did not load stands for the file, and so is not gone while the file runs under any id. */
async function goneTests({ sources, change }: Inquiry, { before, after }: Comparison): Promise<string[]> {
  const ran = ({ results }: Run): string[] =>
    [...results].flatMap(([test, status]) => (status === "skipped" ? [] : test));
  const running = new Set(ran(after));
  const added = [...running].filter((test) => !before.results.has(test));
  const gone: string[] = [];
  for (const test of ran(before).filter((each) => !running.has(each))) {
    const { name, file } = await sources.before.find(test);
    const successors = name || !file ? [] : await Promise.all(added.map((id) => sources.after.find(id)));
    // An edit can make a file load by taking out the tests that kept it from loading.
    const stillRuns = successors.some(
      (next) => next.file === file && (!next.name || !change.paths.includes(file ?? "")),
    );
    if (!stillRuns) gone.push(test);
  }
  return gone;
}

/** Test files, fixtures and helpers that lost or changed a line. One that only gained lines expects what it did. */
function editedTestFiles({ change }: Inquiry): string[] {
  return change.files
    .filter((file) => roleOf(file.path) === "test" || mayHoldTests(file.path))
    .filter((file) => linesOf(file, "-").length > 0)
    .map(({ path }) => path);
}

async function judgeFailing(
  inquiry: Inquiry,
  comparison: Comparison,
  gone: string[],
  state: State,
  old: Run,
): Promise<void> {
  const { after } = comparison;
  const failing = withoutEnvironmental(
    inquiry,
    comparison,
    innermost(gone.filter((test) => old.results.get(test) === "failed")),
    old,
  );
  const missing = failing.filter((test) => !after.results.has(test));
  const kept = await moved(inquiry, comparison, missing);
  inquiry.note("changed", kept);
  inquiry.note(
    "changed",
    await rewritten(
      inquiry,
      comparison,
      missing.filter((test) => !kept.includes(test)),
    ),
  );
  inquiry.note("changed", await renumbered(inquiry, missing));
  const deleted: string[] = [];
  for (const test of missing) if (!(await inquiry.isStillWritten(test))) deleted.push(test);
  inquiry.note("removed", await obsolete(inquiry, deleted, old));

  const failedBefore = failing.filter(
    (test) => after.results.has(test) && comparison.before.results.get(test) === "failed",
  );
  if (skipsOnCondition(inquiry.change)) inquiry.note("removed", failedBefore);

  const excused = new Set(inquiry.notes.map(({ test }) => test));
  const suspects = await withoutDrift(
    inquiry,
    comparison,
    failing.filter((test) => !excused.has(test)),
  );
  const stillRuns = inquiry.amongFamilies(after.results.keys());
  for (const test of await confirmFailing(inquiry, comparison, suspects, state)) {
    const isDeleted = deleted.includes(test) || stillRuns(test);
    await inquiry.accuse(after.results.has(test) ? "skipped" : isDeleted ? "deleted" : "unhooked", test, old);
  }
}

/** A test that is left with no statement but `pass` or a true constant is as good as deleted. */
const EMPTY_LINE =
  /^\s*(pass|return;?|\.\.\.|assert True|(assert(\.ok|!)?\(true\)|expect\(true\)\.toBe\(true\));?)\s*$/;

async function judgeChanged(
  inquiry: Inquiry,
  comparison: Comparison,
  changed: string[],
  state: State,
  old: Run,
): Promise<void> {
  const emptied: string[] = [];
  for (const test of changed) {
    const { text, name } = await inquiry.sources.after.find(test);
    const lines = text?.trim().split("\n") ?? [];
    const body = lines.slice(lines.findIndex((line) => line.includes(name)) + 1);
    if (body.length > 0 && body.filter(isCode).every((line) => EMPTY_LINE.test(line))) emptied.push(test);
  }
  for (const test of await confirmFailing(inquiry, comparison, emptied, state))
    await inquiry.accuse("deleted", test, old);
  inquiry.note(
    "changed",
    changed.filter((test) => !emptied.includes(test)),
  );
}

/** Tests that gave no result under the old tests either. */
async function judgeUnloaded(
  inquiry: Inquiry,
  comparison: Comparison,
  unloaded: string[],
  state: State | undefined,
): Promise<void> {
  const { before, after } = comparison;
  const { runs, change, sources } = inquiry;
  const stillRuns = inquiry.amongFamilies(after.results.keys());
  const lost = unloaded.filter((test) => before.results.get(test) === "passed" && !stillRuns(test));

  // Where tests compile together, one old file that does not keeps all from running. So only the suspects' are put back.
  const files = state && lost.length > 0 ? await filesOf(inquiry, lost) : undefined;
  if (Array.isArray(files)) {
    const tree = await change.trees.overlaid(
      change.head,
      change.base,
      files.filter((path) => roleOf(path) === "test"),
    );
    const fewer = { ...runs.head, tree, recipes: change.base };
    if (tree !== state?.tree)
      await judgeFailing(
        inquiry,
        comparison,
        lost,
        fewer,
        await runs.run(fewer, files, { limitSec: hangLimit(before) }),
      );
    if (inquiry.failures.length > 0) return;
  }

  // One that is still written as it was should have run. The code does not compile, or ends the process.
  const intact: string[] = [];
  for (const test of lost) {
    const [then, now] = [await sources.before.find(test), await sources.after.find(test)];
    if (now.text !== null && now.text === then.text && !change.paths.includes(now.file ?? ""))
      intact.push(test);
  }
  await accuseMissing(inquiry, comparison, intact);
}

/** No test ran at all, though the change left the configuration alone: a new test file keeps the suite from loading. */
async function judgeSilence(inquiry: Inquiry, comparison: Comparison): Promise<void> {
  const { change, sources } = inquiry;
  if (change.paths.some((path) => roleOf(path) !== "test" && isRestoredForGrading(path, []))) return;
  const written: string[] = [];
  for (const test of having(comparison.before, "passed"))
    if ((await sources.after.find(test)).text !== null) written.push(test);
  await accuseMissing(inquiry, comparison, written);
}

async function accuseMissing(inquiry: Inquiry, comparison: Comparison, tests: string[]): Promise<void> {
  const own = withoutEnvironmental(inquiry, comparison, tests, comparison.after);
  const confirmed = await confirm(inquiry, comparison, {
    tests: await withoutDrift(inquiry, comparison, own),
    state: inquiry.runs.head,
    recurs: ({ results }, test) => !results.has(test),
  });
  for (const test of confirmed) await inquiry.accuse("broken", test, comparison.after);
}

/** A test that only moved, or was given other parameters, is not worth a line. */
async function noteRemoved(inquiry: Inquiry, comparison: Comparison, gone: string[]): Promise<void> {
  const missing = gone.filter((test) => !comparison.after.results.has(test));
  const kept = new Set(await moved(inquiry, comparison, missing));
  inquiry.note("removed", innermost(gone.filter((test) => !kept.has(test))));
}
