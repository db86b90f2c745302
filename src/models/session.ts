import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import type { GatewaySession, WireUrls } from "../core/model.ts";
import { once as lazily } from "../lib/memo.ts";
import type { Caller } from "./caller.ts";
import { reject } from "./exchange.ts";
import { routeOf, urlsBelow } from "./routes.ts";

const LARGEST_REQUEST = 64 * 2 ** 20;

/** The HTTP server that one client talks to. */
export function openSession(caller: Caller): GatewaySession {
  // Keeps other programs out where the port is on a shared loopback.
  const root = `/${randomBytes(12).toString("hex")}`;
  const connections = new Set<Duplex>();
  const inFlight = new Set<Promise<void>>();
  let failure: unknown;

  const serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const { method = "", url = "", headers } = request;
    const route = url.startsWith(root) ? routeOf(method, url.slice(root.length)) : undefined;
    if (!route)
      return reject(
        response,
        404,
        `${method} ${url.replace(root, "")} is not passed on. Only model calls are.`,
      );
    const clientLeft = new AbortController();
    response.on("close", () => clientLeft.abort());
    const body = await readBody(request);
    if (!body) return reject(response, 413, "the request is over 64 MiB, or did not arrive whole.");
    await caller.call({ route, headers, body, signal: clientLeft.signal }, response);
  };

  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    const served = serve(request, response).catch((error) => {
      failure ??= error;
      response.destroy();
    });
    inFlight.add(served);
    served.then(() => inFlight.delete(served));
  }).on("connection", (connection: Duplex) => {
    connections.add(connection);
    connection.on("close", () => connections.delete(connection));
  });
  const urls = (port: number): WireUrls => urlsBelow(`http://127.0.0.1:${port}${root}`);

  return {
    urls,
    accept: (connection) => void server.emit("connection", connection),
    hostUrls: lazily(async () => {
      await once(server.listen(0, "127.0.0.1"), "listening");
      return urls((server.address() as AddressInfo).port);
    }),
    stopped: caller.stopped,
    account: () => caller.account(),
    async close() {
      if (server.listening) server.close();
      for (const connection of connections) connection.destroy();
      await Promise.all(inFlight);
      if (failure) throw failure;
      return caller.finish();
    },
  };
}

function readBody(request: IncomingMessage): Promise<Buffer | null> {
  const chunks: Buffer[] = [];
  let size = 0;
  return new Promise((resolve) => {
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= LARGEST_REQUEST) chunks.push(chunk);
    });
    request.on("end", () => resolve(size <= LARGEST_REQUEST ? Buffer.concat(chunks) : null));
    request.on("error", () => resolve(null)).on("close", () => resolve(null));
  });
}
