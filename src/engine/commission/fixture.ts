import type { Duplex } from "node:stream";
import { InfrastructureError } from "../../core/errors.ts";
import type { StoredFile } from "../../core/files.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import { Tail } from "../../lib/streams.ts";
import { scriptText } from "../../lib/text/script-file.ts";
import { runVerifier } from "../trial/probe.ts";
import type { Trial } from "../trial/trial.ts";
import { evaluatorFiles, type StagedProbe } from "./evaluation.ts";
import { withSandboxHolding } from "./files.ts";
import relayPy from "./relay.py?raw";

const START_SEC = 120;

/**
 * Runs `work` while the case's fixture server, if it has one, answers on the delivery's loopback. The server has a
 * sandbox of its own, since its files hold the answers and its log is evidence. `recorded` is what it saved.
 */
export async function withFixture<Value>(
  trial: Trial,
  probe: StagedProbe,
  delivery: Sandbox,
  work: () => Promise<Value>,
): Promise<{ value: Value; recorded?: StoredFile[] }> {
  const { environment, first, user } = probe;
  const { fixture } = first;
  if (!fixture) return { value: await work() };
  const files = evaluatorFiles(trial, probe, { delivery: [], output: [] });
  return withSandboxHolding(trial, { environment, files }, async (server) => {
    const port = Number(await start(trial, server, { script: fixture, user }));
    const tunnel = openTunnel();
    const ends = [
      { side: "fixture", sandbox: server, listener: await server.listen(tunnel.offer) },
      { side: "delivery", sandbox: delivery, listener: await delivery.listen(tunnel.request) },
    ];
    try {
      for (const { side, sandbox, listener } of ends)
        await start(trial, sandbox, {
          script: `python3 -I - ${side} ${port} ${listener.port}`,
          stdin: scriptText(relayPy),
        });
      const value = await work();
      const { files: recorded } = await runVerifier(trial, { sandbox: server }, async () => {
        await server.forceKillAll();
        return { kind: "exited", code: 0 };
      });
      return { value, recorded };
    } finally {
      tunnel.close();
      for (const { listener } of ends) listener.close();
    }
  });
}

/** Resolves to what the command printed. */
async function start(
  { signal }: Trial,
  sandbox: Sandbox,
  command: { script: string; stdin?: string; user?: string },
): Promise<string> {
  const [stdout, stderr] = [new Tail(1000), new Tail(1000)];
  const logged = { ...command, onStdout: stdout.push, onStderr: stderr.push };
  const exit = await sandbox.run({ ...logged, timeoutSec: START_SEC, signal });
  if (exit.kind === "exited" && exit.code === 0) return stdout.text();
  throw new InfrastructureError(
    "VERIFIER_ERROR",
    `its fixture server did not start. ${stderr.text()}`.trim(),
  );
}

/** Joins each connection of the delivery to one that the server's side has offered. */
function openTunnel(): Record<"offer" | "request", (connection: Duplex) => void> & { close(): void } {
  const [offers, requests]: [Duplex[], Duplex[]] = [[], []];
  const open = new Set<Duplex>();
  const addTo = (queue: Duplex[]) => (connection: Duplex) => {
    open.add(connection.on("error", () => {}).on("close", () => open.delete(connection)));
    queue.push(connection);
    if (offers.length === 0 || requests.length === 0) return;
    const [server, client] = [offers.shift(), requests.shift()] as [Duplex, Duplex];
    server.write("\n");
    client.pipe(server).pipe(client);
  };
  return {
    offer: addTo(offers),
    request: addTo(requests),
    close() {
      for (const connection of open) connection.destroy();
    },
  };
}
