import type { Change } from "../history/changes.ts";
import type { MiningContext } from "../kind.ts";
import { couldBeRun, likelyFixes, namedFix } from "./fixes.ts";
import { type FoundBy, type Suspect, SuspectFinder } from "./suspects.ts";

export interface PairCandidate {
  fix: string;
  introducer: string;
  found_by: FoundBy[];
  fix_subject: string;
  introducer_subject: string;
}

/** Blame walks the history once for each fix. A listing stops when those walks add up to this many commits. */
const BLAMED_COMMITS = 60_000;
const BLAMED_FIXES = { fewest: 4, most: 50 };
const AT_ONCE = 4;

/** What `--dry-run` prints: each fix's possible introducers, the likeliest first, before any screen. */
export async function listPairs(
  mine: MiningContext,
  limit: number = usualLimit(mine),
): Promise<PairCandidate[]> {
  const { github, trac } = mine.statements;
  if (mine.fix !== undefined) {
    const { history, change, commit } = await namedFix(mine.history, mine.fix);
    return rowsOf(
      commit,
      (await new SuspectFinder(history, github, trac).investigate(change, commit)).suspects,
    );
  }
  const suspects = new SuspectFinder(mine.history, github, trac);
  const fixes: Change[] = [];
  for await (const fix of likelyFixes(mine, suspects)) if (fixes.push(fix) === limit) break;
  const rows: PairCandidate[] = [];
  for (let start = 0; start < fixes.length; start += AT_ONCE) {
    const inquiries = await Promise.all(
      fixes.slice(start, start + AT_ONCE).map((fix) => suspects.investigate(fix)),
    );
    rows.push(...inquiries.flatMap((fixEvidence) => rowsOf(fixEvidence.fix, fixEvidence.suspects)));
  }
  const last = fixes[limit - 1];
  const older = last ? mine.changes.slice(mine.changes.indexOf(last) + 1).filter(couldBeRun) : [];
  if (older.length > 0)
    mine.log.warn(
      `Blame stopped after fix ${limit}. Older fixes are listed only where their messages name a change; raise --limit for more.`,
    );
  return [...rows, ...older.flatMap((fix) => rowsOf(fix, suspects.inMessage(fix)))];
}

function usualLimit({ history }: MiningContext): number {
  const affordable = Math.floor(BLAMED_COMMITS / history.commits.size);
  return Math.min(BLAMED_FIXES.most, Math.max(BLAMED_FIXES.fewest, affordable));
}

function rowsOf(fix: Change, suspects: Suspect[]): PairCandidate[] {
  return suspects.map(({ introducer, foundBy }) => ({
    fix: fix.head,
    introducer: introducer.head,
    found_by: foundBy,
    fix_subject: fix.subject,
    introducer_subject: introducer.subject,
  }));
}
