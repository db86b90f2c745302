import type { MiddlewareHandler } from "hono";

const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

/** A site can point its own name at 127.0.0.1, and read a local server as its own. That name is then in the Host header. */
export const loopbackOnly: MiddlewareHandler = async (context, next) =>
  LOOPBACK.test(context.req.header("host") ?? "")
    ? next()
    : context.text("This server answers only as localhost or 127.0.0.1.\n", 403);
