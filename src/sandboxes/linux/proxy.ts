import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import type { Network } from "../../core/task.ts";
import { permittedAddress } from "./allowlist.ts";

const MOST_BLOCKED_HOSTS = 100;

/** The only way out of a sandbox that has no route: an HTTP proxy that obeys the current phase's policy. */
export class EgressProxy {
  readonly blocked = new Set<string>();
  readonly #connections = new Set<Duplex>();
  #network: Network = { mode: "no-network" };

  readonly #server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    this.#forward(incoming, response).catch(() => response.writeHead(502).end());
  }).on("connect", (incoming: IncomingMessage, client: Duplex, head: Buffer) => {
    this.#tunnel(incoming, client, head).catch(() => client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"));
  });

  readonly accept = (connection: Duplex): void => {
    this.#connections.add(connection);
    connection.on("close", () => this.#connections.delete(connection));
    this.#server.emit("connection", connection);
  };

  /** Also cuts what the previous policy let through. */
  obey(network: Network): void {
    this.#network = network;
    for (const connection of this.#connections) connection.destroy();
  }

  async #permit(url: URL): Promise<string | null> {
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const address = await permittedAddress(host, this.#network);
    if (address === null && this.blocked.size < MOST_BLOCKED_HOSTS) this.blocked.add(host);
    return address;
  }

  async #forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(incoming.url ?? "");
    const host = await this.#permit(url);
    // Any answer, even a 403, would look to curl like the host's own.
    if (host === null) return void response.destroy();
    const { method, headers } = incoming;
    const path = url.pathname + url.search;
    const outgoing = request({
      host,
      port: url.port || 80,
      path,
      method,
      headers: { ...headers, host: url.host },
      agent: false,
    });
    outgoing.on("response", (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers), () => {}),
    );
    outgoing.on("error", () => (response.headersSent ? response.destroy() : response.writeHead(502).end()));
    response.on("close", () => outgoing.destroy());
    incoming.pipe(outgoing);
  }

  async #tunnel(incoming: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const url = new URL(`https://${incoming.url}`);
    const host = await this.#permit(url);
    if (host === null) return void client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    const remote = connect({ host, port: Number(url.port || 443) }, () => {
      client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      remote.write(head);
      client.pipe(remote).pipe(client);
    });
    remote.on("error", () => client.destroy());
    client.on("close", () => remote.destroy());
  }
}

export function proxyEnv(port: number, directHosts: string[]): Record<string, string> {
  const proxy = `http://127.0.0.1:${port}`;
  const direct = ["localhost", "127.0.0.1", "::1", "0.0.0.0", ...directHosts].join(",");
  const lowerCase = { http_proxy: proxy, https_proxy: proxy, no_proxy: direct };
  const upperCase = Object.entries(lowerCase).map(([name, value]) => [name.toUpperCase(), value]);
  return { ...lowerCase, ...Object.fromEntries(upperCase), NODE_USE_ENV_PROXY: "1" };
}
