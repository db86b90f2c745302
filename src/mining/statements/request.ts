import { changelogEntryOf } from "../history/changelog.ts";
import type { Change } from "../history/changes.ts";
import type { GitHub } from "../history/github.ts";
import type { Repository } from "../history/repository.ts";
import { withoutBoilerplate } from "./boilerplate.ts";

/** What people wrote to ask for a change, or to describe it. */
export interface Request {
  source: "issue" | "message";
  text: string;
}

export async function requestOf(
  repository: Repository,
  change: Change,
  tracker?: Pick<GitHub, "ticketsOf">,
): Promise<Request> {
  const tickets = (await tracker?.ticketsOf(change)) ?? [];
  // One that was opened later was written with the solution in view.
  const earlier = tickets.filter((ticket) => !(Date.parse(ticket.openedAt) > Date.parse(change.date)));
  if (earlier.length > 0) {
    const texts = earlier.map(
      ({ title, body }) => `${title}\n\n${withoutBoilerplate(body.replaceAll("\r\n", "\n"))}`,
    );
    return { source: "issue", text: withoutPointers(texts.join("\n\n"), change) };
  }
  const entry = await changelogEntryOf(repository, change);
  const parts = [
    withoutChores(withoutBoilerplate(change.message)),
    entry && `For the changelog:\n\n${entry}`,
  ];
  return { source: "message", text: withoutPointers(parts.join("\n\n"), change) };
}

const TRAILER =
  /^[ \t]*([\w-]+-(by|Session)|Change-Id|PiperOrigin-RevId|Reviewed-on|Cc): .*$|^\(cherry picked from .*$|^-{5,}$/gim;
/** What a branch's later commits say to its reviewers, and to nobody else. */
const CHORE =
  /\n\n(\* )?(fixup!.*|squash!.*|\[pre-commit\.ci\].*(\n\nfor more information.*)?|(apply|address)\w* .*(review|feedback|suggestion|comment)s?\b.*|update \S+\.\w+|(add|update)\w* (a |the )?changelog.*|(fix )?(lint\w*|format\w*|typos?)|wip)(?=\n\n|\s*$)/gi;

function withoutChores(message: string): string {
  return message
    .replace(TRAILER, "")
    .replace(/\n{3,}/g, "\n\n")
    .replace(CHORE, "");
}

const TICKET_LINE =
  /^[ \t]*(close[sd]?|fix(e[sd])?|resolve[sd]?|refs?|see):? +(\S*#\d+|https?:\S+)\.?[ \t]*$/gim;

/** Numbers and links that lead to the solution would let an agent with a network look it up. */
function withoutPointers(text: string, { commits }: Change): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(TICKET_LINE, "")
    .replace(
      / *(\(#\d+\)|[:{](issue|pr|pull|ghsa)[:}]`[^`]*`,?|<?https?:\/\/\S+\/(pull|commit|merge_requests)\/\w+[^\s)]*)/g,
      "",
    )
    .replace(/\b[0-9a-f]{7,64}\b/g, (hash) => (commits.some((commit) => commit.startsWith(hash)) ? "" : hash))
    .replace(/[ \t]+$/gm, "")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}
