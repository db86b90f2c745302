import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { ExecServer } from "../../src/sandboxes/linux/exec-server.ts";

/** As Podman's conmon does, it carries nothing one way while a write waits the other way. */
const RELAY = `import os, select, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdin=-1, stdout=-1)
ways = {0: child.stdin, child.stdout.fileno(): sys.stdout.buffer}
while True:
    for source in select.select(ways, [], [])[0]:
        ways[source].write(os.read(source, 8192) or sys.exit())
        ways[source].flush()`;

it.each([
  ["directly", []],
  ["through a relay that blocks", ["python3", "-c", RELAY]],
])("carries much data both ways at once %s, and neither end waits for the other", async (_, relay) => {
  const server = new ExecServer((program) => [...relay, process.execPath, "--eval", program], process.env);
  onTestFinished(server.dismiss);
  const { port } = await server.listen((connection) => connection.pipe(connection));
  const sent = Buffer.alloc(5e6, "abc");
  const echoes = await Promise.all(
    Array.from({ length: 8 }, () => buffer(connect(port, "127.0.0.1").end(sent))),
  );
  expect(echoes.map((echo) => echo.equals(sent))).toEqual(Array(8).fill(true));
});
