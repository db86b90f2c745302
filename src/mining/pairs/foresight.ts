import type { Candidate, Draft } from "../draft.ts";
import { type Change, isSweeping } from "../history/changes.ts";
import type { MiningContext } from "../kind.ts";
import { ruleOut } from "../rule-out.ts";
import { asRejection, Rejection, type TestRunner } from "../test-runner.ts";
import { bisect } from "./bisect.ts";
import { daysBetween } from "./blame.ts";
import { draftOf } from "./draft.ts";
import { likelyFixes, namedFix } from "./fixes.ts";
import { followUpWithTests, withTestsOf } from "./later-tests.ts";
import { type Anticipation, States } from "./states.ts";
import { type FixEvidence, hasWrittenBlame, type Suspect, SuspectFinder } from "./suspects.ts";

/** How many introducers are run for one fix. */
const MOST_TRIED = 3;
/** Tests seldom run on older code. `--fix`, or a maintainer who names the change, lifts this limit. */
const OLDEST_DAYS = 730;

/** `--kind foresight`: a change, with the tests of the later fix of a defect that it left. One pair for each fix. */
export async function* foresightCandidates(mine: MiningContext): AsyncIterable<Candidate> {
  const named = mine.fix === undefined ? undefined : await namedFix(mine.history, mine.fix);
  const suspects = new SuspectFinder(
    named?.history ?? mine.history,
    mine.statements.github,
    mine.statements.trac,
  );
  for await (const fix of named ? [named.change] : likelyFixes(mine, suspects)) {
    const inquire = async (): Promise<FixEvidence> =>
      named
        ? { ...(await suspects.investigate(fix, named.commit)), isDeclared: true }
        : suspects.investigate(fix);
    yield {
      name: `${mine.repository.name}-pair-${fix.head.slice(0, 9)}`,
      title: fix.subject,
      commit: fix.head,
      ruledOut: await ruleOut(mine.repository, fix),
      build: async (runner, onProgress) => build(mine, runner, await inquire(), onProgress),
    };
  }
}

async function build(
  mine: MiningContext,
  runner: TestRunner,
  fixEvidence: FixEvidence,
  onProgress?: (text: string) => void,
): Promise<Draft> {
  const suspects = await runnable(mine, fixEvidence);
  const states = await States.ofFix(mine.repository, runner, fixEvidence.fix, suspects[0].introducer);
  const [suspect, anticipation] = await culpritAmong(suspects, states).catch((error) =>
    culpritAfter(mine, states, { suspect: suspects[0], fix: fixEvidence.fix }, asRejection(error)),
  );
  if (anticipation.defect === "incomplete" && !fixEvidence.isDeclared && !mine.statements.judge)
    throw new Rejection(
      "not-a-fix",
      "Nobody called it a fix, and its tests never passed before, so it may be a feature.",
    );
  const { introducer, testedBy } = suspect;
  const task = testedBy ? await withTestsOf(runner.trees, introducer, testedBy) : introducer;
  const resolution = await states.resolution(task, anticipation);
  return draftOf(mine, runner, { fixEvidence, suspect, task, anticipation, resolution }, onProgress);
}

/**
 * A defect fails its tests on every change after the one that made it, so an older regression is preferred to blame's
 * first guess.
 */
async function culpritAmong(suspects: Suspect[], states: States): Promise<[Suspect, Anticipation]> {
  let guess: [Suspect, Anticipation] | undefined;
  let refusal: Rejection | undefined;
  for (const suspect of suspects) {
    if (guess && (suspect.part === "near" || suspect.introducer.date > guess[0].introducer.date)) continue;
    try {
      const anticipation = await states.anticipation(suspect.introducer);
      if (anticipation.defect === "regression" || hasWrittenBlame(suspect)) return [suspect, anticipation];
      if (suspect.part === "much") guess ??= [suspect, anticipation];
      const short = suspect.introducer.head.slice(0, 9);
      refusal ??= new Rejection(
        "defect-is-older",
        `The fix's tests do not pass before ${short} either, and it wrote little of what the fix alters.`,
      );
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      refusal ??= error;
    }
  }
  if (guess) return guess;
  throw refusal;
}

/** People often name the change that brought a feature, where a later edit to it left the defect. */
async function culpritAfter(
  mine: MiningContext,
  states: States,
  { suspect, fix }: { suspect: Suspect; fix: Change },
  refusal: Rejection,
): Promise<[Suspect, Anticipation]> {
  if (refusal.reason !== "defect-came-later") throw refusal;
  const found = await bisect(mine.history, states, { good: suspect.introducer, fix });
  if (!found || isSweeping(found[0]) || (await ruleOut(mine.repository, found[0]))) throw refusal;
  return [{ introducer: found[0], foundBy: ["bisect"], bisectedFrom: suspect.introducer }, found[1]];
}

/** The suspects that could be a task of their own. */
async function runnable(
  mine: MiningContext,
  { fix, suspects }: FixEvidence,
): Promise<[Suspect, ...Suspect[]]> {
  const blamedInWriting = suspects.filter(hasWrittenBlame);
  const isRecent = ({ introducer }: Suspect): boolean =>
    mine.fix !== undefined || daysBetween(introducer, fix) <= OLDEST_DAYS;
  const blamed = suspects
    .slice(0, 2 * MOST_TRIED)
    .filter((suspect) => isRecent(suspect) && !isSweeping(suspect.introducer));
  // Where people name the introducer, blame's other guesses would only give a wrong pair.
  const chosen = (blamedInWriting.length > 0 ? blamedInWriting : blamed).filter(
    ({ introducer }) => introducer.head !== fix.head,
  );
  if (chosen.length === 0)
    throw new Rejection(
      "no-introducer",
      "Neither blame nor anyone's words lead to a change that is recent and small enough.",
    );
  const kept: Suspect[] = [];
  for (const suspect of chosen) {
    const lack = await ruleOut(mine.repository, suspect.introducer);
    const testedBy = lack?.reason === "no-tests" && followUpWithTests(mine.history, suspect.introducer, fix);
    if (!lack) kept.push(suspect);
    else if (testedBy) kept.push({ ...suspect, testedBy });
  }
  const [first, ...others] = kept.slice(0, MOST_TRIED);
  if (first) return [first, ...others];
  throw new Rejection(
    "introducer-without-tests",
    "No change that may have left the defect has source, and tests of its own or from a follow-up, to make a task.",
  );
}
