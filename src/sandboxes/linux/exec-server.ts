import { EventEmitter } from "node:events";
import { type ClientHttp2Session, type ClientHttp2Stream, connect } from "node:http2";
import { Duplex, PassThrough } from "node:stream";
import type { Env } from "../../core/task.ts";
import { type Child, killGroup, start, whenEnded } from "../../lib/os/programs.ts";
import type { Port } from "./backend.ts";
import { EXEC_SERVER_PROGRAM } from "./exec-server-program.ts";

const ANSWER_LIMIT_MS = 10_000;

interface Connection {
  session: ClientHttp2Session;
  /** Resolves to the reason once the exec server has ended. */
  gone: Promise<string>;
  hangUp(): void;
}

/** Starts programs and opens ports in one sandbox. If an agent kills it, the next request starts it again. */
export class ExecServer {
  readonly #command: string[];
  readonly #env: Env | undefined;
  #line: Connection | undefined;

  /** `commandFor` gives the command of this machine that runs a Node program in the sandbox. */
  constructor(commandFor: (program: string) => string[], env?: Env) {
    this.#env = env;
    this.#command = commandFor(EXEC_SERVER_PROGRAM);
    this.#line = this.#dial();
  }

  readonly enter = (argv: string[], env: Env): Child => {
    const { session, gone } = this.#open();
    const calls = [1, 2, 3].map(() => request(session, "/run"));
    const [status, io, errors] = calls as [ClientHttp2Stream, ClientHttp2Stream, ClientHttp2Stream];
    const [stdout, stderr] = [new PassThrough(), new PassThrough()];
    const child = Object.assign(new EventEmitter(), {
      stdin: io,
      stdout,
      stderr,
      exitCode: null as number | null,
      kill() {
        for (const call of calls) destroySoon(call);
      },
    });
    status.end(JSON.stringify([argv, env]));
    errors.end();
    const exited = textOf(status).then(async (code) => {
      child.exitCode = /^\d+$/.test(code) ? Number(code) : null;
      child.emit("exit", child.exitCode);
      if (!code && session.destroyed) stderr.write(await gone);
    });
    const drained = Promise.all([pass(io, stdout), pass(errors, stderr, exited)]);
    drained.then(() => {
      // A program need not have read all its input.
      destroySoon(io);
      child.emit("close", child.exitCode);
    });
    return child;
  };

  /** Whether the container has no process but its first and the exec server. */
  readonly isAlone = async (): Promise<boolean> => {
    const call = request(this.#open().session, "/alone").end();
    call.setTimeout(ANSWER_LIMIT_MS, () => call.destroy());
    return (await textOf(call)) === "true";
  };

  /** Opens a port on the sandbox's loopback. Closing it also cuts its connections. */
  readonly listen = (accept: (connection: Duplex) => void): Promise<Port> => {
    const { session, gone } = this.#open();
    const call = request(session, "/listen");
    return new Promise((resolve, reject) => {
      call.on("response", (headers) => {
        const port = Number(headers.port);
        call.on("data", (arrivals: Buffer) => {
          for (const _ of arrivals)
            if (isUp(session)) accept(withPlainWrites(request(session, "/accept", { port })));
        });
        let isClosed = false;
        resolve({
          port,
          isOpen: () => !isClosed && !call.destroyed,
          close() {
            isClosed = true;
            destroySoon(call);
          },
        });
      });
      call.on("close", async () =>
        reject(
          new Error(
            `Could not open a port in the sandbox: ${session.destroyed ? await gone : "it is out of ports"}`,
          ),
        ),
      );
    });
  };

  readonly dismiss = (): void => {
    this.#line?.hangUp();
    this.#line = undefined;
  };

  #open(): Connection {
    if (!this.#line || !isUp(this.#line.session)) this.#line = this.#dial();
    return this.#line;
  }

  #dial(): Connection {
    // One real socket for both ways. Over a stream of JavaScript's making, Node can crash when a session fails.
    const child = start(["/bin/sh", "-c", 'exec "$@" <&3 >&3', "sh", ...this.#command], {
      env: this.#env,
      descriptors: ["pipe"],
    });
    const socket = child.stdio[3] as Duplex;
    const session = connect("http://holdout", {
      createConnection: () => socket,
      maxSessionMemory: 256,
      settings: { initialWindowSize: 2 ** 20 },
    });
    session.on("connect", () => session.destroyed || session.setLocalWindowSize(2 ** 24));
    const hangUp = (): void => {
      destroySoon(session);
      destroySoon(socket);
      killGroup(child);
    };
    const gone = whenEnded(child).then(({ stderr }) => stderr);
    child.on("exit", hangUp).on("error", hangUp);
    // The engine's client gets a moment to say why.
    session.on("error", () => {}).on("close", () => setTimeout(hangUp, 1000).unref());
    return { session, gone, hangUp };
  }
}

function isUp(session: ClientHttp2Session): boolean {
  return !session.destroyed && !session.closed;
}

function request(session: ClientHttp2Session, path: string, headers = {}): ClientHttp2Stream {
  return session.request({ ...headers, ":method": "POST", ":path": path }).on("error", () => {});
}

/**
 * Node runs listeners and promises while nghttp2 is in the middle of a frame. Destroying a stream there can free the
 * one that nghttp2 is reading, which corrupts the heap. So it waits for the next turn of the event loop.
 */
function destroySoon(target: { destroy(): void }): void {
  setImmediate(() => target.destroy());
}

/** The start of what arrives before a stream closes, for whatever reason. */
function textOf(call: ClientHttp2Stream): Promise<string> {
  let text = "";
  call.setEncoding("utf8").on("data", (chunk) => {
    text = (text + chunk).slice(0, 100);
  });
  return new Promise((resolve) => call.on("close", () => resolve(text)));
}

/** Resolves once `to` has been given all of `from` and been read, however `from` ends. */
async function pass(from: ClientHttp2Stream, to: PassThrough, first?: Promise<void>): Promise<void> {
  from.pipe(to, { end: false });
  await new Promise((resolve) => from.on("end", resolve).on("close", resolve));
  await first;
  const read = new Promise((resolve) => to.on("close", resolve));
  // As with a child process, what nobody reads is dropped.
  if (to.end().readableFlowing === null || from.readableAborted) to.resume();
  await read;
}

/**
 * Node's HTTP server writes a response's head as a string, in one batch with its body. An HTTP/2 stream can free
 * such a batch before it has sent it, which spoils its first bytes. So the stream gets one buffer at a time.
 */
function withPlainWrites(tunnel: ClientHttp2Stream): Duplex {
  const connection = new Duplex({
    read: () => void tunnel.resume(),
    write: (chunk: Buffer, _encoding, done) => (chunk.length > 0 ? void tunnel.write(chunk, done) : done()),
    final: (done) => void tunnel.end(done),
    destroy(error, done) {
      // What was written to its end is still on its way.
      if (!connection.writableFinished) destroySoon(tunnel);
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

/**
 * Lets the exec server go on in a suspended container, since Holdout needs it to end a command there. A child that it
 * has just forked must go on too, since the server blocks until that child has started its program.
 */
export const RESUME_EXEC_SERVER = `resume() {
  for folder in /proc/[0-9]*; do
    read -r pid name _ parent _ <$folder/stat && [ "$name $parent" = "(holdout-exec) $1" ] && kill -CONT $pid && server=$pid
  done 2>/dev/null
}
server=none; resume 0; resume $server`;
