import type { Candidate, Draft, DraftStep } from "../draft.ts";
import type { MiningContext } from "../kind.ts";
import { recordOf } from "../statements/briefing.ts";
import { asRejection, Rejection, type TestRunner } from "../test-runner.ts";
import { Assembly, type Link } from "./assembly.ts";
import { threadsOf } from "./threads.ts";
import { mayBuildOn, type TouchedSymbols } from "./touched-symbols.ts";

type Refusals = Map<TouchedSymbols, Rejection>;

const STEPS = { fewest: 2, most: 15 };
/** Rejections that another first step would not change. */
const OWN_FAULTS = new Set(["unfair", "no-failing-test", "flaky"]);
/** After this many changes in a row that do not follow a step, the later ones are not run. */
const MOST_SKIPPED = 3;

/** `--kind chain`: changes of which each needs the one before it, as the steps of one task. */
export async function* chainCandidates(mine: MiningContext): AsyncIterable<Candidate> {
  for await (const thread of threadsOf(mine.repository, mine.changes)) {
    const heads = thread.map(({ change }) => change.head);
    const [first = "", last = ""] = [heads[0], heads.at(-1)];
    yield {
      name: `${mine.repository.name}-chain-${first.slice(0, 9)}-${last.slice(0, 9)}`,
      title: `${thread.length} changes, from "${thread[0]?.change.subject}"`,
      commit: last,
      steps: heads,
      build: async (runner, onProgress) =>
        draftOf(mine, runner, await linksOf(() => new Assembly(mine, runner, onProgress), thread)),
    };
  }
}

/** The steps that follow the first change of the thread that any follow. */
async function linksOf(newAssembly: () => Assembly, thread: TouchedSymbols[]): Promise<Link[]> {
  const refusals: Refusals = new Map();
  const isOpen = (one: TouchedSymbols): boolean => !OWN_FAULTS.has(refusals.get(one)?.reason ?? "");
  for (const [index, first] of thread.entries()) {
    const later = thread.slice(index + 1).filter(isOpen);
    if (!isOpen(first) || !later.some((next) => mayBuildOn(next, first))) continue;
    const links = await assemble(newAssembly(), [first, ...later], refusals);
    if (links.length >= STEPS.fewest) return links;
  }
  const [one, ...others] = refusals.values();
  // Where all fail alike, as when nothing installs, that is the reason.
  if (one && others.length > 0 && others.every(({ reason }) => reason === one.reason)) throw one;
  const listed = [...refusals].map(([{ change }, { reason }]) => `${change.head.slice(0, 9)} (${reason})`);
  throw new Rejection(
    "too-few-steps",
    `No two of its changes make steps that follow each other: ${listed.join(", ")}.`,
  );
}

async function assemble(assembly: Assembly, changes: TouchedSymbols[], refusals: Refusals): Promise<Link[]> {
  const { links } = assembly;
  let skipped = 0;
  for (const next of changes) {
    const last = links.at(-1);
    if (last && !mayBuildOn(next, last.original)) continue;
    const refusal = await assembly.add(next).catch(asRejection);
    if (refusal) refusals.set(next, refusal);
    skipped = refusal ? skipped + 1 : 0;
    if (links.length === 0 || links.length === STEPS.most || skipped === MOST_SKIPPED) break;
  }
  return links;
}

async function draftOf(mine: MiningContext, runner: TestRunner, links: Link[]): Promise<Draft> {
  const named = links.map((link, index) => ({ ...link, step: stepName(index, link.change.subject) }));
  const steps = named.map(
    ({ step, change, statement, tests }): DraftStep => ({
      name: step,
      instruction: statement.text,
      from: change.base,
      to: change.head,
      checks: [{ id: "tests", ...tests }],
    }),
  );
  const { metadata, files } = await recordOf(mine, runner, named);
  const changes = named.map(({ step, original, groundwork }) => ({
    step,
    commit: original.change.head,
    groundwork: groundwork.map(({ head }) => head),
  }));
  return {
    steps: steps as Draft["steps"],
    labels: { repository: mine.repository.name },
    metadata: { base: links[0]?.change.base, ...metadata, changes },
    files,
  };
}

function stepName(index: number, subject: string): string {
  const words = subject.toLowerCase().match(/[a-z][a-z0-9]*/g) ?? [];
  return [String(index + 1).padStart(2, "0"), ...words.slice(0, 5)].join("-").slice(0, 48);
}
