import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { messageOf, StopRun } from "../../core/errors.ts";
import type { Logger } from "../../core/logger.ts";
import { Memo, once } from "../../lib/memo.ts";
import { proxiedFetch } from "../../lib/os/network.ts";
import { parseJson } from "../../lib/parse/json.ts";
import type { Change } from "./changes.ts";
import type { Repository } from "./repository.ts";

/** An issue, a pull request or a discussion, which share one run of numbers. */
export interface Thread {
  kind: "issue" | "pull request" | "discussion";
  number: number;
  title: string;
  body: string;
  openedAt: string;
}

export interface Advisory {
  /** Its GHSA number, and its CVE number if it has one. */
  ids: string[];
  /** Its description and its links. */
  text: string;
}

const text = z
  .string()
  .nullish()
  .transform((value) => value ?? "");
const ISSUE = z.object({ title: text, body: text, created_at: text, pull_request: z.unknown().optional() });
const COMMENTS = z.array(z.object({ body: text }));
const PULLS = z.array(z.object({ number: z.number(), merged_at: text }));
const ADVISORIES = z.array(z.object({ ghsa_id: z.string(), cve_id: text, description: text }));
const REFERENCES = z.object({ references: z.array(z.string()) });
const FAILURE = z.object({
  message: text,
  errors: z.array(z.object({ type: text, message: text })).catch([]),
});
const DISCUSSION = z.object({
  data: z.object({
    repository: z.object({
      discussion: z.object({
        title: text,
        body: text,
        createdAt: text,
        comments: z.object({ nodes: COMMENTS }),
      }),
    }),
  }),
});
const DISCUSSION_QUERY = `query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
  discussion(number: $number) { title body createdAt comments(first: 100) { nodes { body } } } } }`;

const PUBLIC_API = "https://api.github.com";
const PAGES = 10;
const TRIES = 4;
const FIRST_WAIT_MS = 200;

/** What was written about a repository on GitHub. It only adds to the history, so mining goes on without it. */
export class GitHub {
  /** `owner/name`. */
  readonly slug: string;
  readonly #api: string;
  readonly #token: string;
  readonly #log: Logger;
  readonly #replies = new Memo<unknown>();
  readonly #refused = new Set<string>();
  #lost = false;

  private constructor(slug: string, api: string, token: string, log: Logger) {
    this.slug = slug;
    this.#api = api;
    this.#token = token;
    this.#log = log;
  }

  /** Nothing without a token, or without a remote on GitHub. GITHUB_API_URL names an Enterprise server. */
  static async connect(
    repository: Repository,
    log: Logger,
    env: NodeJS.ProcessEnv = process.env,
  ): Promise<GitHub | undefined> {
    const token = (env.GITHUB_TOKEN || env.GH_TOKEN)?.trim();
    if (!token) return undefined;
    const api = (env.GITHUB_API_URL || PUBLIC_API).replace(/\/+$/, "");
    // In a fork, the issues are upstream.
    for (const remote of ["upstream", "origin"]) {
      const url = (await repository.tryGit(["config", `remote.${remote}.url`])).stdout.toString().trim();
      const [, host, slug] = /([\w.-]+)(?::\d+)?[:/]([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(url) ?? [];
      const isHosted =
        /^[\w+]+:\/\/[^/]|^[^/]+:[^/]/.test(url) && (api !== PUBLIC_API || host === "github.com");
      if (slug && isHosted) return new GitHub(slug, api, token, log);
    }
    return undefined;
  }

  async thread(number: number): Promise<Thread | undefined> {
    const issue = await this.#get(`repos/${this.slug}/issues/${number}`, ISSUE);
    if (issue) {
      const kind = issue.pull_request ? "pull request" : "issue";
      return { kind, number, title: issue.title, body: issue.body, openedAt: issue.created_at };
    }
    const found = await this.#discussion(number);
    return (
      found && { kind: "discussion", number, title: found.title, body: found.body, openedAt: found.createdAt }
    );
  }

  async comments({ kind, number }: Thread): Promise<string[]> {
    const comments =
      kind === "discussion"
        ? (await this.#discussion(number))?.comments.nodes
        : await this.#get(`repos/${this.slug}/issues/${number}/comments?per_page=100`, COMMENTS);
    return (comments ?? []).map((comment) => comment.body);
  }

  /** The pull request that landed a change. A rebase leaves its number nowhere but here. */
  async pullRequestOf(change: Change): Promise<Thread | undefined> {
    const number =
      change.pullRequest ??
      (await this.#get(`repos/${this.slug}/commits/${change.head}/pulls`, PULLS))?.find(
        (pull) => pull.merged_at,
      )?.number;
    return number === undefined ? undefined : this.thread(number);
  }

  /** The issues and discussions that a change, or its pull request, says that it settles. */
  async ticketsOf(change: Change): Promise<Thread[]> {
    const request = await this.pullRequestOf(change);
    const numbers = new Set(settledBy(`${change.message}\n${request?.body ?? ""}`, this.slug));
    const threads = await Promise.all([...numbers].slice(0, 5).map((number) => this.thread(number)));
    // A subject that ends in a number may name an issue, where it was taken for a pull request.
    return [...new Map([...threads, request].map((thread) => [thread?.number, thread])).values()].flatMap(
      (thread) => (thread && thread.kind !== "pull request" ? [thread] : []),
    );
  }

  readonly advisories = once(async (): Promise<Advisory[]> => {
    const listed = await this.#get(`repos/${this.slug}/security-advisories?per_page=100`, ADVISORIES);
    const advisories: Advisory[] = [];
    for (const { ghsa_id, cve_id, description } of listed ?? []) {
      // Only the entry in the global database links the commits that fix it.
      const links = (await this.#get(`advisories/${ghsa_id}`, REFERENCES))?.references ?? [];
      advisories.push({ ids: [ghsa_id, cve_id].filter(Boolean), text: [description, ...links].join("\n") });
    }
    return advisories;
  });

  async #discussion(
    number: number,
  ): Promise<z.infer<typeof DISCUSSION>["data"]["repository"]["discussion"] | undefined> {
    const [owner, name] = this.slug.split("/");
    const body = JSON.stringify({ query: DISCUSSION_QUERY, variables: { owner, name, number } });
    const reply = await this.#replies.get(body, () =>
      this.#request(`${this.#api.replace(/\/v3$/, "")}/graphql`, body),
    );
    return DISCUSSION.safeParse(reply).data?.data.repository.discussion;
  }

  async #get<Value>(path: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    return schema.safeParse(await this.#replies.get(path, () => this.#request(`${this.#api}/${path}`))).data;
  }

  async #request(url: string, body?: string, pages = PAGES): Promise<unknown> {
    if (this.#lost) return undefined;
    try {
      const { response, text } = await this.#exchange(url, body);
      const reply = parseJson(text);
      const { message = "", errors = [] } = FAILURE.safeParse(reply).data ?? {};
      refuseFailure(response, message, errors);
      if (response.status === 403 || errors.some(({ type }) => type === "FORBIDDEN"))
        this.#warnOfRefusal(url, message || (errors[0]?.message ?? ""));
      if (!response.ok) return undefined;
      if (reply === undefined) throw new Error("its answer is not JSON");
      const next = /<([^>]+)>; rel="next"/.exec(response.headers.get("link") ?? "")?.[1];
      // Redirects are not followed, so that the token never goes to another server.
      if (!Array.isArray(reply) || pages === 1 || !next?.startsWith(`${this.#api}/`)) return reply;
      return reply.concat((await this.#request(next, undefined, pages - 1)) ?? []);
    } catch (error) {
      if (error instanceof StopRun) throw error;
      const cause = messageOf((error as Error).cause ?? error).replaceAll(this.#token, "[token]");
      if (!this.#lost)
        this.#log.warn(`${this.#api}: ${cause}. Mining goes on without issues, discussions and advisories.`);
      this.#lost = true;
      return undefined;
    }
  }

  /** A server's error or a lost connection usually passes, so the request is made again. */
  async #exchange(url: string, body: string | undefined): Promise<{ response: Response; text: string }> {
    for (let tries = 1; ; tries++) {
      try {
        const response = await proxiedFetch(url, {
          method: body ? "POST" : "GET",
          body,
          headers: { authorization: `Bearer ${this.#token}`, accept: "application/vnd.github+json" },
          signal: AbortSignal.timeout(20_000),
        });
        const text = await response.text();
        if (response.status >= 500) throw new Error(`it answered with status ${response.status}`);
        return { response, text };
      } catch (error) {
        if (tries === TRIES || this.#lost) throw error;
        await sleep(FIRST_WAIT_MS * tries ** 3);
      }
    }
  }

  /** A token may be allowed one kind of thing and not another, so only that request is given up. */
  #warnOfRefusal(url: string, message: string): void {
    const kind = /\b(issues|pulls|advisories)\b/.exec(url.replace(this.slug, ""))?.[1] ?? "discussions";
    if (this.#refused.has(kind)) return;
    this.#refused.add(kind);
    const words = message.replaceAll(this.#token, "[token]").slice(0, 300) || "no reason is given";
    this.#log.warn(
      `${this.#api}: the token may not read the ${kind === "pulls" ? "pull requests" : kind} of ${this.slug} (${words}). Mining goes on without them. Give it that permission, and authorise it for the organisation's single sign-on.`,
    );
  }
}

/** Throws if no later request can succeed either. GraphQL reports its rate limit with status 200. */
function refuseFailure({ status, headers }: Response, message: string, errors: { type: string }[]): void {
  const reset = headers.get("x-ratelimit-remaining") === "0" && headers.get("x-ratelimit-reset");
  // A secondary rate limit may show in its message alone.
  const isLimit = reset || headers.has("retry-after") || /rate limit|abuse detection/i.test(message);
  if (status === 429 || (status === 403 && isLimit) || errors.some(({ type }) => /^RATE_LIMIT/.test(type))) {
    const wait = reset ? Number(reset) - Date.now() / 1000 : Number(headers.get("retry-after") ?? 60);
    throw new StopRun(
      `GitHub's rate limit is spent. Run the same command again in ${Math.max(1, Math.ceil(wait / 60))} min, or without GITHUB_TOKEN and GH_TOKEN.`,
    );
  }
  if (status === 401) throw new Error("the token in GITHUB_TOKEN or GH_TOKEN was refused");
}

const SETTLES =
  /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:issue\s+)?(?:#|gh-|([\w.-]+\/[\w.-]+)#|https?:\/\/[^/\s]+\/([\w.-]+\/[\w.-]+)\/(?:issues|discussions)\/)(\d+)/gi;

export function settledBy(written: string, slug: string): number[] {
  return [...written.matchAll(SETTLES)]
    .filter(([, short, linked]) => (short ?? linked ?? slug).toLowerCase() === slug.toLowerCase())
    .map((match) => Number(match[3]));
}
