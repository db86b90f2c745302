import type { Draft } from "../draft.ts";
import { type Change, pathsOf } from "../history/changes.ts";
import type { Repository } from "../history/repository.ts";
import type { MiningContext } from "../kind.ts";
import { screen } from "../screening/screen.ts";
import { recordOf } from "../statements/briefing.ts";
import { patchOf } from "../statements/evidence.ts";
import type { FairnessFlag } from "../statements/flags.ts";
import { namesIn, requiredInterfaceOf } from "../statements/required-interface.ts";
import type { TestRunner } from "../test-runner.ts";
import { daysBetween } from "./blame.ts";
import { assertGenuine, label } from "./labels.ts";
import type { Anticipation, Resolution } from "./states.ts";
import { type FixEvidence, hasWrittenBlame, type Suspect } from "./suspects.ts";

/** A fix and its introducer, as execution has confirmed them. */
export interface Pair {
  fixEvidence: FixEvidence;
  suspect: Suspect;
  /** The introducer, with its follow-up's tests if it has none of its own. */
  task: Change;
  anticipation: Anticipation;
  resolution: Resolution;
}

/** The introducer as a task, with the fix's tests as a second check. Its reference solution has the defect. */
export async function draftOf(
  mine: MiningContext,
  runner: TestRunner,
  pair: Pair,
  onProgress?: (text: string) => void,
): Promise<Draft> {
  const { repository, statements } = mine;
  const { fixEvidence, suspect, task, anticipation, resolution } = pair;
  const [{ fix, advisories }, { introducer }] = [fixEvidence, suspect];
  const withheld = {
    later_fix: `${fix.message}\n\n${await patchOf(repository, fix, "source")}`,
    later_tests: await patchOf(repository, fix, "test"),
  };
  const judged = await judgementOf(mine, pair, withheld);
  // An agent's new tests could ask for the very defect that the fix mends, so none are written.
  const screened = await screen({ ...mine, follow: undefined }, runner, task, resolution, {
    withheld,
    onProgress,
  });
  const { statement, tests } = screened;
  if (screened.screening)
    statement.flags.push(
      ...(await privateToIntroducer(repository.through(runner.trees.directory), task, fix)),
    );
  if (anticipation.defect === "incomplete") statement.flags.push(...(await unguessable(repository, fix)));
  if (resolution.isOverturned)
    statement.flags.push({
      kind: "unsolvable",
      reason: "The fix breaks every test that the task asks to pass.",
    });
  const { metadata, files } = await recordOf(mine, runner, [screened], Object.keys(judged));

  const foreseen = {
    id: "anticipation",
    suite: anticipation.suite,
    failToPass: anticipation.tests,
    passToPass: [],
    flaky: [],
  };
  return {
    steps: [
      {
        name: "main",
        instruction: statement.text,
        from: introducer.base,
        to: task.head,
        checks: [{ ...resolution, ...tests }, foreseen],
      },
    ],
    labels: {
      repository: repository.name,
      defect: anticipation.defect,
      may_be_older: anticipation.defect === "incomplete" && !hasWrittenBlame(suspect),
      days_to_fix: Math.max(0, daysBetween(introducer, fix)),
      ...judged,
      ...(advisories.length > 0 && { security: true }),
      ...(statements.judge && { labelled_by: `model-labelled (${statements.judge.model})` }),
    },
    metadata: {
      base: introducer.base,
      introducer: introducer.head,
      ...(suspect.testedBy && { tested_by: suspect.testedBy.head }),
      ...(suspect.bisectedFrom && { bisected_from: suspect.bisectedFrom.head }),
      fix: fix.head,
      introduced_at: introducer.date,
      fixed_at: fix.date,
      fix_message: fix.message,
      found_by: suspect.foundBy,
      ...(advisories.length > 0 && { advisories }),
      ...metadata,
    },
    files,
  };
}

async function judgementOf(
  { repository, statements: { judge } }: MiningContext,
  { fixEvidence, suspect, anticipation }: Pair,
  later: Record<string, string>,
): Promise<NonNullable<Draft["labels"]>> {
  if (!judge) return {};
  const { changelog, ticket, advisory } = fixEvidence.written;
  const evidence = {
    first_change: `${suspect.introducer.message}\n\n${await patchOf(repository, suspect.introducer, "source")}`,
    ...later,
    reports: [changelog, ticket, advisory].join("\n\n"),
    measured: `These ${anticipation.defect === "regression" ? "passed" : "did not pass"} before the first change, and fail after it:\n${anticipation.tests.join("\n")}`,
  };
  await assertGenuine(judge, evidence);
  return label(judge, evidence);
}

/** The names in the fix's tests that only the fix introduced, and that an agent therefore could not guess. */
async function unguessable(repository: Repository, fix: Change): Promise<FairnessFlag[]> {
  const { files } = await requiredInterfaceOf(repository, fix);
  const names: string[] = [];
  for (const { path, definitions } of files) {
    const known = namesIn((await repository.read(fix.base, path)) ?? "");
    names.push(
      ...definitions.map(({ name }) => name).filter((name) => !known.has(name) && !IMPLIED.test(name)),
    );
  }
  if (names.length === 0) return [];
  return [
    {
      kind: "unsolvable",
      reason: `The fix's tests call ${[...new Set(names)].join(", ")}, which only the fix names.`,
    },
  ];
}

/** A language or its library fixes these names, so anyone who adds such a method calls it the same. */
const IMPLIED = /^(__\w+__|constructor|equals|hashCode|toString|compareTo|String|Error|Unwrap|fmt)$/;

/** A screened statement gives no private name, so the fix's tests must need none of the introducer's. */
async function privateToIntroducer(
  repository: Repository,
  task: Change,
  fix: Change,
): Promise<FairnessFlag[]> {
  const { privateNames } = await requiredInterfaceOf(repository, task);
  const tests = await Promise.all(pathsOf(fix, "test").map((path) => repository.read(fix.head, path)));
  const mentioned = namesIn(tests.join("\n"));
  const used = privateNames.filter((name) => mentioned.has(name));
  return used.length > 0
    ? [{ kind: "private-name", reason: `The fix's tests need the reference's own ${used.join(", ")}.` }]
    : [];
}
