/**
 * Runs in the sandbox, from its source text, so it may use nothing outside itself. It speaks HTTP/2 on its standard
 * input and output, which cross a VM's boundary where a mounted socket does not. It starts a program for the price of
 * a fork, where `docker exec` takes a tenth of a second.
 */
function execServer(
  { spawn }: typeof import("node:child_process"),
  http2: typeof import("node:http2"),
  net: typeof import("node:net"),
  stream: typeof import("node:stream"),
): void {
  type Call = import("node:http2").ServerHttp2Stream;
  type Socket = import("node:net").Socket;
  process.title = "holdout-exec";
  // The signal would open Node's debugger, and a change of group closes /proc and ptrace to the container's root.
  process.on("SIGUSR1", () => {});
  try {
    for (const group of [1, process.getegid?.() ?? 0]) process.setegid?.(group);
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

  /** Each program has three calls: its order and status, its input and output, and its errors. */
  let calls: Call[] = [];
  const run = (call: Call): void => {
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
  };

  const isAlone = (): boolean => {
    try {
      // The kernel looks for every process but the first and this one, in one step.
      return !process.kill(-1, 0);
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "ESRCH";
    }
  };

  /** Only the client can open a stream, so a byte tells it of each connection, which waits here for its call. */
  const waiting = new Map<number, Socket[]>();
  const listen = (call: Call): void => {
    const open = new Set<Socket>();
    const queue: Socket[] = [];
    const listener = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      open.add(socket.on("error", () => {}).on("close", () => open.delete(socket)));
      queue.push(socket);
      call.write(".");
    });
    listener.on("error", () => listener.listening || call.destroy());
    listener.listen(0, "127.0.0.1", () => {
      const { port } = listener.address() as { port: number };
      waiting.set(port, queue);
      listener.on("close", () => waiting.get(port) === queue && waiting.delete(port));
      if (!call.destroyed) call.respond({ port });
    });
    call.resume().on("close", () => {
      listener.close();
      for (const socket of open) socket.destroy();
    });
  };
  const accept = (tunnel: Call, port: number): void => {
    const socket = waiting.get(port)?.shift();
    // A stream that is destroyed within one of nghttp2's callbacks can corrupt the heap.
    if (!socket || socket.destroyed) return void setImmediate(() => tunnel.destroy());
    socket.on("error", () => tunnel.destroy()).on("close", () => tunnel.close());
    // An orderly end still has to deliver what the socket has not yet sent.
    tunnel.on("close", () => tunnel.readableEnded || socket.destroy());
    socket.pipe(tunnel).pipe(socket);
  };

  const server = http2.createServer({ maxSessionMemory: 256, settings: { initialWindowSize: 2 ** 20 } });
  // Podman carries nothing in while its output waits to be read, and the client reads nothing while a write is pending.
  // So the client may send no more at once than its socket's buffer holds.
  server.on("session", (session) => session.setLocalWindowSize(2 ** 17));
  server.on("stream", (call: Call, headers) => {
    call.on("error", () => {});
    if (headers[":path"] === "/listen") return listen(call);
    call.respond();
    if (headers[":path"] === "/accept") accept(call, Number(headers.port));
    else if (headers[":path"] === "/alone") call.end(String(isAlone()));
    else run(call);
  });
  // A session reads nothing while one of its writes is pending, so two that both send much would wait for each other.
  // Here a write is never pending, and flow control bounds what piles up.
  const output = new net.Socket({ fd: 1, readable: false });
  const link = new stream.Duplex({
    read() {},
    write(chunk, _encoding, done) {
      output.write(chunk);
      done();
    },
  });
  process.stdin.on("data", (chunk) => link.push(chunk));
  server.emit("connection", link);
}

export const EXEC_SERVER_PROGRAM = `(${execServer})(...["child_process", "http2", "net", "stream"].map(require))`;
