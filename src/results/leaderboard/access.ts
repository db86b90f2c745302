import type { Context } from "hono";
import { isLoopback } from "./addresses.ts";
import type { Sessions } from "./sessions.ts";
import { isSame, type Tokens } from "./tokens.ts";

export type Right = "write" | "read" | "none";

export interface Access {
  tokens: Tokens;
  sessions: Sessions;
  /** Whether this machine's own users read without a token. */
  isOpenLocally: boolean;
}

/** A cookie only ever reads, so that no other site can make a browser write. */
export function rightOf(context: Context, { tokens, sessions, isOpenLocally }: Access): Right {
  const [, token] = /^Bearer +(.*)$/i.exec(context.req.header("authorization") ?? "") ?? [];
  if (token !== undefined) return rightOfToken(token, tokens);
  const mayRead = (isOpenLocally && isLocal(context)) || sessions.isOpen(context);
  return mayRead ? "read" : "none";
}

export function rightOfToken(token: string, { write, read }: Tokens): Right {
  if (isSame(token, write)) return "write";
  return isSame(token, read) ? "read" : "none";
}

/** A proxy, a tunnel and a web page whose name was pointed at 127.0.0.1 all arrive on loopback too. */
function isLocal({ req }: Context): boolean {
  const isRelayed = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via"].some((name) =>
    req.header(name),
  );
  return !isRelayed && isLoopback(new URL(req.url).hostname);
}
