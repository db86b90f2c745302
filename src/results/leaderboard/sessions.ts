import { createHmac } from "node:crypto";
import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { digestOf } from "../../lib/digest.ts";
import type { Database } from "./database.ts";
import { newToken, type Tokens } from "./tokens.ts";

const SESSION_SECONDS = 30 * 24 * 60 * 60;

/** Browsers that have signed in. A session outlives a restart, and ends at sign-out or with the token that opened it. */
export class Sessions {
  readonly #database: Database;
  readonly #tokens: Tokens;
  readonly #cookie: string;

  /** A browser sends a cookie to every port of a host, so its name comes from the leaderboard's `identity`. */
  constructor(database: Database, tokens: Tokens, identity: string) {
    this.#database = database;
    this.#tokens = tokens;
    this.#cookie = `holdout_session_${digestOf(identity).slice(0, 8)}`;
  }

  open(context: Context, token: string): void {
    const session = newToken();
    this.close(context);
    this.#database.addSession(keyOf(session, token), Date.now() + SESSION_SECONDS * 1000);
    const { origin = "", "x-forwarded-proto": protocol = "" } = context.req.header();
    setCookie(context, this.#cookie, session, {
      ...WHERE_IT_WAS_SET,
      httpOnly: true,
      sameSite: "Lax",
      maxAge: SESSION_SECONDS,
      secure: origin.startsWith("https:") || protocol.startsWith("https"),
    });
  }

  isOpen(context: Context): boolean {
    return this.#keys(context).some((key) => this.#database.hasSession(key));
  }

  close(context: Context): void {
    const keys = this.#keys(context);
    for (const key of keys) this.#database.removeSession(key);
    if (keys.length > 0) deleteCookie(context, this.#cookie, WHERE_IT_WAS_SET);
  }

  #keys(context: Context): string[] {
    const session = getCookie(context, this.#cookie);
    const { write, read } = this.#tokens;
    return session ? [write, read].flatMap((token) => (token ? keyOf(session, token) : [])) : [];
  }
}

/** A cookie with no path is scoped to the folder of the page. Behind a proxy, only the browser knows that folder. */
const WHERE_IT_WAS_SET = { path: undefined };

/** Only a digest of the cookie is stored, so that a copy of the database opens no session. */
function keyOf(session: string, token: string): string {
  return createHmac("sha256", token).update(session).digest("hex");
}
