import type { Context } from "hono";
import { type Access, rightOfToken } from "./access.ts";
import { signInPage } from "./pages.ts";
import { readBody } from "./upload.ts";

const LONGEST_FORM = 4096;

/** Trades the form's token for a cookie, so that the token is in no address and no browser's history. */
export async function signIn(context: Context, { tokens, sessions }: Access): Promise<Response> {
  const form = new URLSearchParams((await readBody(context.req.raw, LONGEST_FORM))?.toString());
  const token = form.get("token")?.trim() ?? "";
  if (rightOfToken(token, tokens) === "none")
    return signInPage(context, 401, "This is not the token of this leaderboard.");
  sessions.open(context, token);
  return context.redirect(context.req.path === "/runs" ? "runs" : "./", 303);
}
