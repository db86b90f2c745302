import { changelogEntryOf } from "../history/changelog.ts";
import type { Change } from "../history/changes.ts";
import type { Advisory, GitHub } from "../history/github.ts";
import type { History } from "../history/history.ts";
import { Blame, type Suspect } from "./blame.ts";
import { Attestations } from "./blame-evidence.ts";
import { advisoriesIn, intentOf, isFixEntry } from "./wording.ts";

type Writing = "message" | "changelog" | "ticket" | "discussion" | "advisory";
export type FoundBy = "blame" | Writing;

/** A change that may have left the defect. */
export interface Lead {
  introducer: Change;
  foundBy: FoundBy[];
  part?: Suspect["part"];
}

export function isAttested({ foundBy }: Lead): boolean {
  return foundBy.some((source) => source !== "blame");
}

/** What is known of a fix before anything runs. */
export interface Inquiry {
  fix: Change;
  /** The likeliest first. */
  leads: Lead[];
  written: Record<Writing, string>;
  advisories: string[];
  /** Whether anyone called it a fix. */
  isDeclared: boolean;
}

const MOST_LEADS = 10;

/** Traces a fix to the changes that may have left its defect: by what people wrote, and by blame. */
export class Leads {
  readonly #history: History;
  readonly #github: GitHub | undefined;
  readonly #blame: Blame;
  readonly #attestations: Attestations;

  constructor(history: History, github?: GitHub) {
    this.#history = history;
    this.#github = github;
    this.#blame = new Blame(history);
    this.#attestations = new Attestations(history);
  }

  /** The leads that cost nothing to find. */
  inMessage(fix: Change): Lead[] {
    return this.#attestations
      .blamedIn(fix.message, fix)
      .map((introducer) => ({ introducer, foundBy: ["message"] }));
  }

  async advisoriesOf(fix: Change, said: string = fix.message): Promise<Advisory[]> {
    const links = new RegExp(
      `/(commits?/(${fix.commits.map((hash) => hash.slice(0, 7)).join("|")})|pull/${fix.pullRequest}\\b)`,
    );
    const named = advisoriesIn(said);
    const known = ((await this.#github?.advisories()) ?? []).filter(
      ({ ids, text }) => links.test(text) || ids.some((id) => named.includes(id)),
    );
    const others = named.filter((id) => !known.some(({ ids }) => ids.includes(id)));
    return [...known, ...others.map((id) => ({ ids: [id], text: "" }))];
  }

  /** `core` is the commit of the fix that matters, where that is known. */
  async inquire(fix: Change, core: Change = fix): Promise<Inquiry> {
    const changelog = await changelogEntryOf(this.#history.repository, fix);
    const { ticket, discussion, reportedAt } = await this.#threadsOf(fix);
    const merged = this.#history.commits.get(fix.head)?.subject;
    const advisories = await this.advisoriesOf(fix, `${merged}\n${fix.message}\n${changelog}`);
    const advisory = advisories.map(({ text }) => text).join("\n\n");
    const written = { message: fix.message, changelog, ticket, discussion, advisory };

    const sources = new Map<Change, FoundBy[]>();
    const suspects = await this.#blame.suspectsOf(core, reportedAt);
    for (const { change } of suspects) sources.set(change, ["blame"]);
    for (const [source, text] of Object.entries(written) as [Writing, string][])
      for (const named of this.#attestations.blamedIn(text, fix))
        sources.set(named, [...(sources.get(named) ?? []), source]);
    const all = [...sources].map(([introducer, foundBy]) => ({
      introducer,
      foundBy,
      part: suspects.find(({ change }) => change === introducer)?.part,
    }));
    const attested = all.filter(isAttested).sort((a, b) => b.foundBy.length - a.foundBy.length);
    return {
      fix,
      leads: [...new Set([...attested, ...all])].slice(0, MOST_LEADS),
      written,
      advisories: advisories.flatMap(({ ids }) => ids),
      isDeclared: intentOf(fix) === "fix" || isFixEntry(changelog) || attested.length + advisories.length > 0,
    };
  }

  async #threadsOf(fix: Change): Promise<{ ticket: string; discussion: string; reportedAt?: string }> {
    const github = this.#github;
    if (!github) return { ticket: "", discussion: "" };
    const tickets = await github.ticketsOf(fix);
    const request = await github.pullRequestOf(fix);
    const said = { ticket: "", discussion: "" };
    for (const thread of [...tickets, ...(request?.kind === "pull request" ? [request] : [])]) {
      const text = [thread.title, thread.body, ...(await github.comments(thread))].join("\n\n");
      said[thread.kind === "issue" ? "ticket" : "discussion"] += `${text}\n\n`;
    }
    return { ...said, reportedAt: tickets.map(({ openedAt }) => openedAt).sort()[0] };
  }
}
