import type { Candidate, Draft } from "../draft.ts";
import { type Change, filesWithChangedTests, isSweeping, touches } from "../history/changes.ts";
import type { Mine } from "../kind.ts";
import { Rejection, type Workshop } from "../test-runner.ts";
import { daysBetween } from "./blame.ts";
import { draftOf } from "./draft.ts";
import { likelyFixes, namedFix } from "./fixes.ts";
import { type Anticipation, States } from "./states.ts";
import { type Inquiry, isAttested, type Lead, Leads } from "./suspects.ts";

/** How many introducers are run for one fix. */
const MOST_TRIED = 3;
/** Tests seldom run on older code. `--fix` and a maintainer's word reach further. */
const OLDEST_DAYS = 730;

/** `--kind foresight`: a change, with the tests of the later fix of a defect that it left. One pair for each fix. */
export async function* foresightCandidates(mine: Mine): AsyncIterable<Candidate> {
  const named = mine.fix === undefined ? undefined : await namedFix(mine.history, mine.fix);
  const leads = new Leads(named?.history ?? mine.history, mine.statements.github);
  for await (const fix of named ? [named.change] : likelyFixes(mine, leads)) {
    const inquire = async (): Promise<Inquiry> =>
      named ? { ...(await leads.inquire(fix, named.commit)), isDeclared: true } : leads.inquire(fix);
    yield {
      name: `${mine.repository.name}-pair-${fix.head.slice(0, 9)}`,
      title: fix.subject,
      commit: fix.head,
      screened: await screen(mine, fix),
      build: async (workshop) => build(mine, workshop, await inquire()),
    };
  }
}

async function screen({ repository }: Mine, fix: Change): Promise<Candidate["screened"]> {
  if (!touches(fix, "source")) return { reason: "no-source", message: "The fix changes no source file." };
  if ((await filesWithChangedTests(repository, fix)).length > 0) return undefined;
  return { reason: "no-tests", message: "The fix changes no test, so nothing shows the defect." };
}

async function build(mine: Mine, workshop: Workshop, inquiry: Inquiry): Promise<Draft> {
  const leads = await runnable(mine, inquiry);
  const states = await States.ofFix(mine.repository, workshop, inquiry.fix, leads[0].introducer);
  const [lead, anticipation] = await culpritAmong(leads, states);
  if (anticipation.defect === "incomplete" && !inquiry.isDeclared && !mine.statements.judge)
    throw new Rejection(
      "not-a-fix",
      "Nobody called it a fix, and its tests never passed before, so it may be a feature.",
    );
  const resolution = await states.resolution(lead.introducer, anticipation);
  return draftOf(mine, workshop, { inquiry, lead, anticipation, resolution });
}

/** A defect fails its tests on every change after the one that made it, so blame's guess yields to an older regression. */
async function culpritAmong(leads: Lead[], states: States): Promise<[Lead, Anticipation]> {
  let guess: [Lead, Anticipation] | undefined;
  let refusal: Rejection | undefined;
  for (const lead of leads) {
    if (guess && (lead.part === "near" || lead.introducer.date > guess[0].introducer.date)) continue;
    try {
      const anticipation = await states.anticipation(lead.introducer);
      if (anticipation.defect === "regression" || isAttested(lead)) return [lead, anticipation];
      if (lead.part === "much") guess ??= [lead, anticipation];
      const short = lead.introducer.head.slice(0, 9);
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

/** The leads that could be a task of their own. */
async function runnable(mine: Mine, { fix, leads }: Inquiry): Promise<[Lead, ...Lead[]]> {
  const attested = leads.filter(isAttested);
  const isRecent = ({ introducer }: Lead): boolean =>
    mine.fix !== undefined || daysBetween(introducer, fix) <= OLDEST_DAYS;
  const blamed = leads
    .slice(0, 2 * MOST_TRIED)
    .filter((lead) => isRecent(lead) && !isSweeping(lead.introducer));
  // Where people name the introducer, blame's other guesses would only give a wrong pair.
  const chosen = (attested.length > 0 ? attested : blamed).filter(
    ({ introducer }) => introducer.head !== fix.head,
  );
  if (chosen.length === 0)
    throw new Rejection(
      "no-introducer",
      "Neither blame nor anyone's words lead to a change that is recent and small enough.",
    );
  const kept: Lead[] = [];
  for (const lead of chosen) if (!(await screen(mine, lead.introducer))) kept.push(lead);
  const [first, ...others] = kept.slice(0, MOST_TRIED);
  if (first) return [first, ...others];
  throw new Rejection(
    "introducer-without-tests",
    "No change that may have left the defect has source and tests of its own to make a task.",
  );
}
