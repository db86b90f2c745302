import { EventEmitter, once } from "node:events";
import { connect } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { ExecServer } from "../../src/sandboxes/linux/exec-server.ts";

// A write to a freed stream aborts the process, once more are freed together than glibc keeps in its cache.
it("survives ports that are closed at the moment when a connection ends", async () => {
  const server = new ExecServer((program) => [process.execPath, "-e", program]);
  onTestFinished(server.dismiss);
  for (let round = 0; round < 30; round++) {
    const arrivals = new EventEmitter();
    const accept = (connection) => arrivals.emit("connection", connection);
    const ports = await Promise.all(Array.from({ length: 12 }, () => server.listen(accept)));
    connect(ports[0].port, "127.0.0.1")
      .on("error", () => {})
      .end();
    const [connection] = await once(arrivals, "connection");
    await once(connection.resume(), "end");
    for (const port of ports.slice(2)) port.close();
    connection.destroy();
    for (const port of ports.slice(0, 2)) port.close();
    expect(ports.filter((port) => port.isOpen())).toEqual([]);
  }
});
