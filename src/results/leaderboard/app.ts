import { type Context, Hono } from "hono";
import { InputError, messageOf } from "../../core/errors.ts";
import { viewerApp } from "../viewer/viewer.ts";
import { type Access, rightOf } from "./access.ts";
import { type PushResult, parseBundle, ROUTES, RUN_ID, type ServerInfo } from "./bundle.ts";
import type { Leaderboard } from "./leaderboard.ts";
import { runsPage, signInPage } from "./pages.ts";
import { signIn } from "./sign-in.ts";
import { TOKEN_VARIABLE } from "./tokens.ts";
import { BadRequest, readUpload } from "./upload.ts";

export interface BoardSettings extends Access {
  maxUploadBytes: number;
  /** Is told of each change, and of each fault of the server's own. Never of a request's address or headers. */
  log(line: string): void;
}

/** The viewer's pages, behind the guards, and the routes that write. No route reads a file by a name that it is sent. */
export function boardApp(leaderboard: Leaderboard, settings: BoardSettings): Hono {
  const { sessions, maxUploadBytes, log } = settings;
  const acknowledge = (context: Context, receipt: PushResult): Response => {
    const { result, run } = receipt;
    log(`${new Date().toISOString()} ${result} ${run.id} (${run.name}, pushed by ${run.pushed_by})`);
    return context.json(receipt, result === "added" ? 201 : 200);
  };

  return new Hono()
    .use(async (context, next) => {
      await next();
      context.header("cache-control", "no-store");
      context.header("x-content-type-options", "nosniff");
    })
    .get("/health", (context) => context.json({ format: 1 }))
    .get("/sign-in", (context) => signInPage(context, 200))
    .on("POST", ["/", "/sign-in", "/runs"], (context) => signIn(context, settings))
    .get("/sign-out", (context) => {
      sessions.close(context);
      return context.redirect("./", 303);
    })
    .use(async (context, next) => {
      const right = rightOf(context, settings);
      const isReading = ["GET", "HEAD"].includes(context.req.method);
      if (right === "write" || (right === "read" && isReading)) return next();
      context.header("www-authenticate", "Bearer");
      if (isReading && ["/", "/runs"].includes(context.req.path)) return signInPage(context, 401);
      if (right === "read" && context.req.header("authorization"))
        throw new BadRequest(403, `this token only reads. Set ${TOKEN_VARIABLE} to the one that writes.`);
      throw new BadRequest(
        401,
        `the token is wrong or missing. Set ${TOKEN_VARIABLE} to this leaderboard's.`,
      );
    })
    .get("/runs", (context) => runsPage(context, leaderboard.runs()))
    .get(ROUTES.board, (context) => {
      const access = rightOf(context, settings) === "write" ? "write" : "read";
      return context.json({ format: 1, access, max_upload_bytes: maxUploadBytes } satisfies ServerInfo);
    })
    .get(ROUTES.runs, (context) => context.json({ format: 1, runs: leaderboard.runs() }))
    .get("/api/leagues", async (context) => {
      const leagues = (await leaderboard.boards()).map(({ id, title, notes, entries }) => ({
        id,
        title,
        notes,
        entries,
      }));
      return context.json({ format: 1, leagues });
    })
    .put(`${ROUTES.runs}/:id`, async (context) => {
      const id = idIn(context);
      const bundle = parseBundle(await readUpload(context.req.raw, maxUploadBytes));
      return acknowledge(context, leaderboard.put(id, bundle, context.req.query("force") === "true"));
    })
    .delete(`${ROUTES.runs}/:id`, (context) => acknowledge(context, leaderboard.remove(idIn(context))))
    .route("/", viewerApp(leaderboard))
    .notFound((context) =>
      context.json(
        {
          format: 1,
          errors: [
            "there is no such route. Check the path in the address. A proxy must take its own prefix off.",
          ],
        },
        404,
      ),
    )
    .onError((error, context) => {
      if (error instanceof BadRequest)
        return context.json({ format: 1, errors: [error.message] }, error.status);
      if (error instanceof InputError) return context.json({ format: 1, errors: error.problems }, 400);
      log(error.stack ?? messageOf(error));
      return context.json(
        { format: 1, errors: [`the server failed (${messageOf(error)}), and changed nothing.`] },
        500,
      );
    });
}

function idIn(context: Context): string {
  const id = context.req.param("id") ?? "";
  if (RUN_ID.test(id)) return id;
  throw new BadRequest(400, 'the id of a run is 12 hexadecimal digits. "holdout push --list" shows them.');
}
