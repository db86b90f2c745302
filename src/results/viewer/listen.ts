import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import { InputError, messageOf } from "../../core/errors.ts";

export interface Listening {
  url: string;
  port: number;
  close(): Promise<void>;
}

export class PortInUse extends InputError {}

/** Port 0 is any free one. */
export async function listen(
  app: Pick<Hono, "fetch">,
  { host, port }: { host: string; port: number },
): Promise<Listening> {
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE")
      throw new PortInUse(`Port ${port} is in use. Choose another with --port, or 0 for any free one.`);
    throw new InputError(`Cannot listen on ${host}, port ${port} (${messageOf(error)}). Choose another.`);
  }
  const bound = (server.address() as AddressInfo).port;
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${bound}/`,
    port: bound,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
