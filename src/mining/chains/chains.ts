import type { Candidate, Draft, DraftStep } from "../draft.ts";
import type { MiningContext } from "../kind.ts";
import { recordOf } from "../statements/briefing.ts";
import { Rejection, type TestRunner } from "../test-runner.ts";
import { Assembly, type Link } from "./assembly.ts";
import { longestIn, threadsOf } from "./threads.ts";
import { buildsOn, type TouchedSymbols } from "./touched-symbols.ts";

const STEPS = { fewest: 2, most: 15 };
/** Rejections that another first step would not change. */
const OWN_FAULTS = new Set(["unfair", "no-failing-test", "flaky"]);

/** `--kind chain`: changes that build on each other, as the steps of one task. */
export async function* chainCandidates(mine: MiningContext): AsyncIterable<Candidate> {
  for await (const thread of threadsOf(mine.repository, mine.changes)) {
    const heads = thread.map(({ change }) => change.head);
    const [first = "", last = ""] = [heads[0], heads.at(-1)];
    yield {
      name: `${mine.repository.name}-chain-${first.slice(0, 9)}-${last.slice(0, 9)}`,
      title: `${thread.length} changes, from "${thread[0]?.change.subject}"`,
      commit: last,
      build: async (runner) => draftOf(mine, runner, await linksOf(mine, runner, thread)),
    };
  }
}

/** A change that cannot be a step is skipped. Where that is the first, the longest run of the rest is tried. */
async function linksOf(mine: MiningContext, runner: TestRunner, thread: TouchedSymbols[]): Promise<Link[]> {
  const refusals = new Map<TouchedSymbols, Rejection>();
  const starts = new Set<TouchedSymbols>();
  const isOpen = (one: TouchedSymbols): boolean =>
    !starts.has(one) && !OWN_FAULTS.has(refusals.get(one)?.reason ?? "");
  for (let open = thread; open[0] && open.length >= STEPS.fewest; open = longestIn(thread.filter(isOpen))) {
    starts.add(open[0]);
    const assembly = new Assembly(mine, runner);
    for (const next of open) {
      const follows = next === open[0] || assembly.links.some(({ original }) => buildsOn(next, original));
      if (!follows || assembly.links.length === STEPS.most) continue;
      await assembly.add(next).catch((error) => {
        if (!(error instanceof Rejection)) throw error;
        refusals.set(next, error);
      });
    }
    if (assembly.links.length >= STEPS.fewest) return assembly.links;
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

async function draftOf(mine: MiningContext, runner: TestRunner, links: Link[]): Promise<Draft> {
  const named = links.map((link, index) => ({ ...link, step: stepName(index, link.change.subject) }));
  const steps = named.map(
    ({ step, change, statement, verdicts }): DraftStep => ({
      name: step,
      instruction: statement.text,
      from: change.base,
      to: change.head,
      checks: [{ id: "tests", ...verdicts }],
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
