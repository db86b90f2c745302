import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { InputError, messageOf } from "../../core/errors.ts";
import { proxiedFetch } from "../../lib/os/network.ts";
import { parseJson } from "../../lib/parse/json.ts";
import { type Bundle, type PushedRun, type PushResult, ROUTES, type ServerInfo, tooLarge } from "./bundle.ts";
import { TOKEN_VARIABLE, tokenIn } from "./tokens.ts";

export const ADDRESS_VARIABLE = "HOLDOUT_SERVER";

const ASKING_MS = 15_000;
const SENDING_MS = 10 * 60_000;

/** The leaderboard did not answer, or refused. The message has the cause and the fix. */
export class BoardError extends Error {}

/** A leaderboard, as seen from the machine that pushes to it. */
export class BoardClient {
  /** It ends in a slash, and holds no secret. */
  readonly url: string;
  readonly #token: string;

  constructor(address: string | undefined, env: NodeJS.ProcessEnv) {
    this.url = urlOf(address ?? env[ADDRESS_VARIABLE]);
    const token = tokenIn(env[TOKEN_VARIABLE], TOKEN_VARIABLE);
    if (!token)
      throw new InputError(
        `${TOKEN_VARIABLE} is not set. Set it to the token of ${this.url}, which whoever runs it has.`,
      );
    this.#token = token;
  }

  /** Proves that the address is a leaderboard's, and that the token may write to it. */
  async greet(): Promise<ServerInfo> {
    const welcome = await this.#ask<ServerInfo>("GET", ROUTES.board);
    if (welcome.access !== "write")
      throw new BoardError(
        `${this.url}: ${TOKEN_VARIABLE} holds the token that only reads. Set it to the one that writes.`,
      );
    return welcome;
  }

  async runs(): Promise<PushedRun[]> {
    return (await this.#ask<{ runs: PushedRun[] }>("GET", ROUTES.runs)).runs;
  }

  async put(id: string, bundle: Bundle, force = false): Promise<PushResult> {
    const { max_upload_bytes: limit } = await this.greet();
    const json = Buffer.from(JSON.stringify(bundle));
    if (json.length > limit) throw new BoardError(`${this.url}: ${tooLarge(limit)}`);
    return this.#ask("PUT", `${ROUTES.runs}/${id}${force ? "?force=true" : ""}`, await promisify(gzip)(json));
  }

  remove(id: string): Promise<PushResult> {
    return this.#ask("DELETE", `${ROUTES.runs}/${id}`);
  }

  async #ask<Answer>(method: string, route: string, body?: Buffer<ArrayBuffer>): Promise<Answer> {
    const { status, text, location } = await this.#exchange(method, route, body);
    const answer = (parseJson(text) ?? {}) as { format?: unknown; errors?: unknown };
    const isOurs = typeof answer.format === "number";
    if (isOurs && status < 300) return answer as Answer;
    if (isOurs && Array.isArray(answer.errors))
      throw new BoardError(`${this.url}: ${answer.errors.join("\n")}`);
    if (location)
      throw new BoardError(
        `${this.url}: this redirects to ${location.replace(/\?.*/, "")}, and the token is sent to no other address. Name the leaderboard's own.`,
      );
    const advice =
      status === 413
        ? "Raise the upload limit of the proxy before it, or push with --scores-only."
        : 'Check the address, and that "holdout serve" runs there.';
    throw new BoardError(
      `${this.url}: the answer (HTTP ${status}) is not a Holdout leaderboard's. ${advice}`,
    );
  }

  async #exchange(
    method: string,
    route: string,
    body?: Buffer<ArrayBuffer>,
  ): Promise<{ status: number; text: string; location: string | null }> {
    try {
      const response = await proxiedFetch(new URL(`.${route}`, this.url), {
        method,
        body,
        headers: {
          authorization: `Bearer ${this.#token}`,
          ...(body && { "content-type": "application/json", "content-encoding": "gzip" }),
          // A run may take hours between two requests, and a kept connection would be dead by then.
          connection: "close",
        },
        redirect: "manual",
        signal: AbortSignal.timeout(body ? SENDING_MS : ASKING_MS),
      });
      return {
        status: response.status,
        text: await response.text(),
        location: response.headers.get("location"),
      };
    } catch (error) {
      const cause = (error as Error).cause as NodeJS.ErrnoException | undefined;
      throw new BoardError(
        `${this.url}: no answer (${cause?.message?.trim() || cause?.code || messageOf(error)}). Check the address, and that "holdout serve" runs there.`,
      );
    }
  }
}

/** No error quotes the address, since a token may have been pasted into it, or in its place. */
function urlOf(address: string | undefined): string {
  const text = address?.trim();
  if (!text)
    throw new InputError(
      `No leaderboard is named. Set ${ADDRESS_VARIABLE}, or give its address to push --to or run --push.`,
    );
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    throw new InputError(
      "The leaderboard's address is not a URL. Write it with http:// or https://, such as https://holdout.example.com.",
    );
  const { origin, pathname, username, password, search } = new URL(text);
  if (username || password || search)
    throw new InputError(
      `The leaderboard's address holds a password or a query. Leave that out, and put the token in ${TOKEN_VARIABLE}.`,
    );
  return `${origin}${pathname.replace(/\/*$/, "/")}`;
}
