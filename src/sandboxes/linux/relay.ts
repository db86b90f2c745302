import { createServer } from "node:http2";
import { Duplex } from "node:stream";
import type { Listener } from "../../core/sandbox.ts";
import { type Child, whenEnded } from "../../lib/os/programs.ts";

/**
 * Runs on the sandbox's network, from its source text, so it may use nothing outside itself. It carries each
 * connection out over standard input and output, which cross a VM's boundary where a mounted socket does not.
 * HTTP/2 serves as the multiplexer.
 */
function relay(
  net: typeof import("node:net"),
  http2: typeof import("node:http2"),
  stream: typeof import("node:stream"),
): void {
  process.title = "holdout-relay";
  process.stdin.on("end", () => process.exit());
  const pipe = stream.Duplex.from({ readable: process.stdin, writable: process.stdout });
  const session = http2.connect("http://holdout", { createConnection: () => pipe, maxSessionMemory: 256 });
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const tunnel = session.request({ ":method": "POST" });
    socket.on("error", () => tunnel.destroy());
    tunnel.on("error", () => socket.destroy());
    socket.on("close", () => tunnel.close());
    socket.pipe(tunnel).pipe(socket);
  });
  server.listen(0, "127.0.0.1", () => {
    const { port } = server.address() as { port: number };
    session.request({ ":method": "GET", port: String(port) }).on("error", () => {});
  });
}

const PROGRAM = `(${relay})(require("net"), require("http2"), require("stream"))`;

export interface Relay extends Listener {
  isOpen(): boolean;
}

export function openRelay(
  startNode: (program: string) => Child,
  accept: (connection: Duplex) => void,
): Promise<Relay> {
  const child = startNode(PROGRAM);
  const pipe = Duplex.from({ readable: child.stdout, writable: child.stdin }).on("error", () => {});
  const close = (): void => {
    child.stdin.end();
    pipe.destroy();
  };
  return new Promise((resolve, reject) => {
    createServer({ maxSessionMemory: 256 })
      .on("stream", (tunnel, headers) => {
        tunnel.on("error", () => {}).respond();
        if (headers.port) resolve({ port: Number(headers.port), close, isOpen: () => !pipe.destroyed });
        else accept(withPlainWrites(tunnel));
      })
      .emit("connection", pipe);
    whenEnded(child).then(({ stderr }) => {
      close();
      reject(new Error(`Could not open a port in the sandbox: ${stderr}`));
    });
  });
}

/**
 * Node's HTTP server writes a response's head as a string, in one batch with its body. An HTTP/2 stream can free
 * such a batch before it has sent it, which spoils its first bytes. So the stream gets one buffer at a time.
 */
function withPlainWrites(tunnel: Duplex): Duplex {
  const connection = new Duplex({
    read: () => void tunnel.resume(),
    write: (chunk: Buffer, _encoding, done) => (chunk.length > 0 ? void tunnel.write(chunk, done) : done()),
    final: (done) => void tunnel.end(done),
    destroy(error, done) {
      // What was written to its end is still on its way.
      if (!connection.writableFinished) tunnel.destroy();
      tunnel.resume();
      done(error);
    },
  });
  tunnel.on("data", (chunk) => connection.destroyed || connection.push(chunk) || tunnel.pause());
  tunnel.on("end", () => connection.push(null));
  tunnel.on("close", () =>
    connection.readableLength > 0 && tunnel.readableEnded
      ? connection.once("end", () => connection.destroy())
      : connection.destroy(),
  );
  return connection.on("error", () => {});
}
