import { EventEmitter } from "node:events";
import { type ClientHttp2Session, type ClientHttp2Stream, connect } from "node:http2";
import { type Duplex, PassThrough } from "node:stream";
import type { Env } from "../../core/task.ts";
import { type Child, killGroup, start, whenEnded } from "../../lib/os/programs.ts";

/**
 * Runs in the container, from its source text, so it may use nothing outside itself. It starts programs for the
 * price of a fork, where `docker exec` takes a tenth of a second. Each program has three HTTP/2 streams.
 */
function execServer(
  { spawn }: typeof import("node:child_process"),
  http2: typeof import("node:http2"),
  stream: typeof import("node:stream"),
): void {
  type Call = import("node:http2").ServerHttp2Stream;
  process.title = "holdout-exec";
  // The signal would open Node's debugger, and a change of group closes /proc and ptrace to the container's root.
  process.on("SIGUSR1", () => {});
  try {
    for (const group of [1, 0]) process.setegid?.(group);
  } catch {}
  for (const name of ["LD_PRELOAD", "NODE_OPTIONS", "OPENSSL_CONF"]) delete process.env[name];
  process.stdin.on("end", () => process.exit());

  const launch = (order: string, status: Call, io: Call, errors: Call): void => {
    const [[program, ...args], env] = JSON.parse(order);
    const child = spawn(program, args, { env: { ...process.env, ...env }, detached: true });
    io.pipe(child.stdin.on("error", () => {}).on("close", () => io.resume()));
    child.stdout.pipe(io);
    child.stderr.pipe(errors);
    child.on("error", () => status.end("127")).on("exit", (code) => status.end(JSON.stringify(code)));
    status.on("aborted", () => child.kill("SIGKILL"));
  };
  const isAlone = (): boolean => {
    try {
      // The kernel looks for every process but the first and this one, in one step.
      return !process.kill(-1, 0);
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "ESRCH";
    }
  };
  let calls: Call[] = [];
  const server = http2.createServer({ maxSessionMemory: 256, settings: { initialWindowSize: 2 ** 20 } });
  server.on("session", (session) => session.setLocalWindowSize(2 ** 24));
  server.on("stream", (call: Call, headers) => {
    call.on("error", () => {}).respond();
    if (headers[":path"] === "/alone") return void call.end(String(isAlone()));
    if (calls.push(call) < 3) return;
    const [status, io, errors] = calls as [Call, Call, Call];
    calls = [];
    let order = "";
    status.setEncoding("utf8").on("data", (text) => {
      order += text;
    });
    status.on("end", () => {
      try {
        launch(order, status, io, errors);
      } catch (error) {
        errors.end(String(error));
        io.end();
        status.end("127");
      }
    });
  });
  server.emit("connection", stream.Duplex.from({ readable: process.stdin, writable: process.stdout }));
}

const PROGRAM = `(${execServer})(require("child_process"), require("http2"), require("stream"))`;

const ANSWER_LIMIT_MS = 10_000;

interface Connection {
  session: ClientHttp2Session;
  /** Resolves to the reason once the exec server has ended. */
  gone: Promise<string>;
  hangUp(): void;
}

/** Starts programs in one container. If an agent kills it, the next program starts it again. */
export class ExecServer {
  readonly #command: string[];
  #line: Connection | undefined;

  /** `commandFor` gives the command of this machine that runs a Node program in the container. */
  constructor(commandFor: (program: string) => string[]) {
    this.#command = commandFor(PROGRAM);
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
        for (const call of calls) call.destroy();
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
      io.destroy();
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

  readonly dismiss = (): void => this.#line?.hangUp();

  #open(): Connection {
    if (!this.#line || this.#line.session.destroyed || this.#line.session.closed) this.#line = this.#dial();
    return this.#line;
  }

  #dial(): Connection {
    // One real socket for both ways. Over a stream of JavaScript's making, Node can crash when a session fails.
    const child = start(["/bin/sh", "-c", 'exec "$@" <&3 >&3', "sh", ...this.#command], {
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
      session.destroy();
      socket.destroy();
      killGroup(child);
    };
    const gone = whenEnded(child).then(({ stderr }) => stderr);
    child.on("exit", hangUp).on("error", hangUp);
    // The engine's client gets a moment to say why.
    session.on("error", () => {}).on("close", () => setTimeout(hangUp, 1000).unref());
    return { session, gone, hangUp };
  }
}

function request(session: ClientHttp2Session, path: string): ClientHttp2Stream {
  return session.request({ ":method": "POST", ":path": path }).on("error", () => {});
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
 * Lets the exec server go on in a suspended container, since Holdout needs it to end a command there. A child that it
 * has just forked must go on too, since the server blocks until that child has started its program.
 */
export const RESUME_EXEC_SERVER = `resume() {
  for folder in /proc/[0-9]*; do
    read -r pid name _ parent _ <$folder/stat && [ "$name $parent" = "(holdout-exec) $1" ] && kill -CONT $pid && server=$pid
  done 2>/dev/null
}
server=none; resume 0; resume $server`;
