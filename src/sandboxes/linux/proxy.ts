import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { connect } from "node:net";
import { Duplex, PassThrough, pipeline } from "node:stream";
import type { Env, Network } from "../../core/task.ts";
import { permittedAddress } from "./allowlist.ts";

const MOST_BLOCKED_HOSTS = 100;

/** What accepts connections to each port that Holdout has opened on the sandbox's loopback. */
export type OwnPorts = Map<number, (connection: Duplex) => void>;

/** The only way out of a sandbox that has no route: an HTTP proxy that obeys the current phase's policy. */
export class EgressProxy {
  readonly blocked = new Set<string>();
  readonly #connections = new Set<Duplex>();
  readonly #password: string | undefined;
  readonly #ownPorts: OwnPorts;
  #network: Network = { mode: "no-network" };

  readonly #server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    this.#forward(incoming, response).catch(() => response.writeHead(502).end());
  }).on("connect", (incoming: IncomingMessage, client: Duplex, head: Buffer) => {
    this.#tunnel(incoming, client, head).catch(() => client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"));
  });

  /** With a password, it serves only the commands that were given its `env`. */
  constructor(ownPorts: OwnPorts, password?: string) {
    this.#ownPorts = ownPorts;
    this.#password = password;
  }

  get network(): Network {
    return this.#network;
  }

  /** The variables by which programs find it. */
  env(port: number, directHosts: string[]): Env {
    const proxy = `http://${this.#password ? `holdout:${this.#password}@` : ""}127.0.0.1:${port}`;
    const direct = ["localhost", "127.0.0.1", "::1", "0.0.0.0", ...directHosts].join(",");
    const lowerCase = { http_proxy: proxy, https_proxy: proxy, no_proxy: direct };
    const upperCase = Object.entries(lowerCase).map(([name, value]) => [name.toUpperCase(), value]);
    return { ...lowerCase, ...Object.fromEntries(upperCase), NODE_USE_ENV_PROXY: "1" };
  }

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

  #admits({ headers }: IncomingMessage): boolean {
    const expected = `Basic ${Buffer.from(`holdout:${this.#password}`).toString("base64")}`;
    return this.#password === undefined || headers["proxy-authorization"] === expected;
  }

  /** Some programs ignore NO_PROXY, and so send their calls to the gateway here. */
  #connectToOwn(url: URL): Duplex | undefined {
    const accept = url.hostname === "127.0.0.1" && this.#ownPorts.get(Number(url.port));
    if (!accept) return undefined;
    const [up, down] = [new PassThrough(), new PassThrough()];
    accept(Duplex.from({ readable: up, writable: down }).on("error", () => {}));
    return Duplex.from({ readable: down, writable: up }).on("error", () => {});
  }

  async #permit(url: URL): Promise<string | null> {
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const address = await permittedAddress(host, this.#network);
    if (address === null && this.blocked.size < MOST_BLOCKED_HOSTS) this.blocked.add(host);
    return address;
  }

  async #forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!this.#admits(incoming)) return void response.writeHead(407, { "proxy-authenticate": "Basic" }).end();
    const url = new URL(incoming.url ?? "");
    const own = this.#connectToOwn(url);
    const host = own ? url.hostname : await this.#permit(url);
    // Any answer, even a 403, would look to curl like the host's own.
    if (host === null) return void response.destroy();
    const { "proxy-authorization": _password, ...headers } = incoming.headers;
    // As it was sent, since a URL resolves dots and escapes some characters.
    const path = (incoming.url ?? "").replace(/^\w+:\/\/[^/?]*\/?/, "/");
    const outgoing = request({
      host,
      port: url.port || 80,
      path,
      method: incoming.method,
      headers: { ...headers, host: url.host },
      ...(own ? { createConnection: () => own } : { agent: false }),
    });
    outgoing.on("response", (answer) =>
      pipeline(
        answer,
        response.writeHead(answer.statusCode ?? 502, answer.statusMessage, answer.rawHeaders),
        () => {},
      ),
    );
    outgoing.on("error", () => (response.headersSent ? response.destroy() : response.writeHead(502).end()));
    response.on("close", () => outgoing.destroy());
    incoming.pipe(outgoing);
  }

  async #tunnel(incoming: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    if (!this.#admits(incoming))
      return void client.end(
        "HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic\r\nConnection: close\r\n\r\n",
      );
    const url = new URL(`https://${incoming.url}`);
    const own = this.#connectToOwn(url);
    const host = own ? url.hostname : await this.#permit(url);
    if (host === null) return void client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    const remote: Duplex = own ?? connect({ host, port: Number(url.port || 443), allowHalfOpen: true });
    const join = (): void => {
      client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      remote.write(head);
      client.pipe(remote).pipe(client);
    };
    if (own) join();
    else remote.on("connect", join);
    remote.on("error", () => client.destroy());
    client.on("close", () => remote.destroy());
  }
}
