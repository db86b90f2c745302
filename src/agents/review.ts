import type { Turn, TurnReport } from "../core/agent.ts";

/** A CLI's review command reads uncommitted changes. If there are none, the review uses a prompt instead. */
export async function hasUncommittedWork(turn: Turn): Promise<boolean> {
  const { exit } = await turn.shell({ script: 'test -n "$(git status --porcelain)"', timeoutSec: 120 });
  return exit.kind === "exited" && exit.code === 0;
}

/** For a review command that only reports: runs it, and has the agent act on what it found. */
export async function reviewThenFix(
  turn: Turn,
  review: () => Promise<TurnReport>,
  work: (turn: Turn) => Promise<TurnReport>,
): Promise<TurnReport | null> {
  if (!(await hasUncommittedWork(turn))) return null;
  const found = await review();
  if (turn.signal.aborted) return { ...found, message: "" };
  const instruction = `A review of the uncommitted work here found the following.

<review>
${found.message}
</review>

Mend each finding, unless it is mistaken, reaches far beyond this work, or would change what the request below asks for.
Then say where the whole request stands.

<request>
${turn.instruction.trim()}
</request>
`;
  const mended = await work({ ...turn, instruction });
  return { ...mended, actions: [...(found.actions ?? []), ...(mended.actions ?? [])] };
}
