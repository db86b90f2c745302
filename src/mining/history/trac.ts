import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/logger.ts";
import { Memo } from "../../lib/memo.ts";
import { proxiedFetch } from "../../lib/os/network.ts";
import type { Change } from "./changes.ts";
import { settledBy, type Thread } from "./github.ts";
import type { Repository } from "./repository.ts";

const DJANGO = {
  remote: /github\.com[:/]django\/django(\.git)?\/?$/,
  trac: "https://code.djangoproject.com",
};
const MOST_TICKETS = 5;

/** Trac writes a time in UTC, and without a zone. */
const time = z
  .object({ __jsonclass__: z.tuple([z.string(), z.string()]) })
  .transform(({ __jsonclass__: [, value] }) => value.replace(/(Z|\+00:00)?$/, "Z"));
const TICKET = z.tuple([
  z.unknown(),
  time,
  z.unknown(),
  z.object({ summary: z.string(), description: z.string() }),
]);
/** Each change is a time, an author, a field, its old value and its new one. */
const CHANGES = z.array(z.array(z.unknown()));
const REPLY = z.object({
  result: z.unknown(),
  error: z.object({ code: z.number(), message: z.string() }).nullish(),
});

/** A project's tickets in Trac, through its JSON-RPC plugin. They only add to the history, so mining goes on without them. */
export class Trac {
  readonly #url: string;
  readonly #log: Logger;
  readonly #replies = new Memo<unknown>();
  #lost = false;

  private constructor(url: string, log: Logger) {
    this.#url = url;
    this.#log = log;
  }

  /** The site that TRAC_URL names, or Django's for a clone of Django. An empty TRAC_URL means none. */
  static async connect(
    repository: Repository,
    log: Logger,
    env: NodeJS.ProcessEnv = process.env,
  ): Promise<Trac | undefined> {
    const { stdout } = await repository.tryGit([
      "config",
      "--get-regexp",
      "^remote[.](upstream|origin)[.]url$",
    ]);
    const isDjango = String(stdout)
      .split("\n")
      .some((line) => DJANGO.remote.test(line));
    const url = env.TRAC_URL ?? (isDjango ? DJANGO.trac : "");
    return url ? new Trac(url.replace(/\/+$/, ""), log) : undefined;
  }

  /** The tickets that a change says that it settles. */
  async ticketsOf({ message }: Change): Promise<Thread[]> {
    const tickets: Thread[] = [];
    for (const number of [...new Set(settledBy(message, ""))].slice(0, MOST_TICKETS)) {
      const { data } = TICKET.safeParse(await this.#call("ticket.get", number));
      if (!data) continue;
      const [, openedAt, , { summary, description }] = data;
      tickets.push({ kind: "issue", number, title: summary, body: asMarkdown(description), openedAt });
    }
    return tickets;
  }

  async comments({ number }: Thread): Promise<string[]> {
    const { data = [] } = CHANGES.safeParse(await this.#call("ticket.changeLog", number));
    return data.flatMap(([, , field, , text]) =>
      field === "comment" && text ? asMarkdown(String(text)) : [],
    );
  }

  #call(method: string, number: number): Promise<unknown> {
    const body = JSON.stringify({ method, params: [number], id: number });
    return this.#replies.get(body, () => this.#request(body));
  }

  async #request(body: string): Promise<unknown> {
    if (this.#lost) return undefined;
    try {
      const response = await proxiedFetch(`${this.#url}/jsonrpc`, {
        method: "POST",
        body,
        headers: { "content-type": "application/json" },
        signal: AbortSignal.timeout(20_000),
      });
      const { data } = REPLY.safeParse(await response.json().catch(() => undefined));
      if (!data) throw new Error(`it answered with status ${response.status}, and not in JSON-RPC`);
      if (data.error && data.error.code !== 404) throw new Error(data.error.message);
      return data.result;
    } catch (error) {
      if (!this.#lost)
        this.#log.warn(
          `${this.#url}: ${messageOf((error as Error).cause ?? error)}. Mining goes on without Trac's tickets.`,
        );
      this.#lost = true;
      return undefined;
    }
  }
}

/** Trac's code and its links to commits, in the form that the readers of a ticket know. */
function asMarkdown(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/\{\{\{([^\n]*?)\}\}\}/g, "`$1`")
    .replace(/^[ \t]*\{\{\{(?:\n?#!(\w+).*)?|\}\}\}[ \t]*$/gm, "```$1")
    .replace(/\[(?:changeset:"?)?([\da-f]{7,40})"?(?: [^\]]*)?\]/g, "$1");
}
