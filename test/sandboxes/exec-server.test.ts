import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { ExecServer } from "../../src/sandboxes/linux/exec-server.ts";

it("carries much data both ways at once, and neither end waits for the other", async () => {
  const server = new ExecServer((program) => [process.execPath, "--eval", program], {});
  onTestFinished(server.dismiss);
  const { port } = await server.listen((connection) => connection.pipe(connection));
  const sent = Buffer.alloc(5e6, "abc");
  const echoes = await Promise.all(
    Array.from({ length: 8 }, () => buffer(connect(port, "127.0.0.1").end(sent))),
  );
  expect(echoes.map((echo) => echo.equals(sent))).toEqual(Array(8).fill(true));
});
