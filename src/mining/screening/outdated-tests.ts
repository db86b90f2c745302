import { plain } from "../../lib/text/words.ts";
import { mayHoldTests } from "../history/inline-tests.ts";
import { runOn, type Subject } from "./subject.ts";

/**
 * The starting tests that pass before a change and fail on its reference. An agent can read them, and unless it is
 * told, it cannot know which of them still bind. There are none where the whole list cannot be had.
 */
export async function outdatedTestsOf(subject: Subject): Promise<string[]> {
  const { change, tests, earlier } = subject;
  // A chain's later steps start from tests that the agent has never seen.
  if (earlier?.changes.length) return [];
  const altered = change.files.filter(({ status }) => status !== "added");
  if (!altered.some(({ path, role }) => role === "test" || mayHoldTests(path))) return [];
  const oldTests = { tests: change.base, narrow: true, unaffected: undefined };
  const { results: after } = await runOn(subject, change.head, oldTests);
  if (![...after.values()].includes("failed")) return [];
  const { results: before } = await runOn(subject, change.base, oldTests);
  const passed = [...before].flatMap(([id, status]) => (status === "passed" ? id : []));
  if (passed.some((id) => !after.has(id))) return [];
  return passed.filter((id) => after.get(id) === "failed" && !tests.flaky.includes(id));
}

const MOST_LISTED = 30;

/** The part of a statement that names them, or nothing. */
export function outdatedTestsSection(ids: string[]): string {
  if (ids.length === 0) return "";
  const more = ids.length > MOST_LISTED ? [`and ${ids.length - MOST_LISTED} more`] : [];
  return [
    "\n## Tests that are out of date\n",
    "These tests in the repository expect the old behaviour, and will be replaced. Its other tests must still pass.\n",
    "```",
    ...ids.slice(0, MOST_LISTED).map((id) => plain(id, 200)),
    ...more,
    "```\n",
  ].join("\n");
}
