import { fork } from "node:child_process";
import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Models, readConfig } from "./internals.mjs";

const [STREAMS, CALLS, CHUNKS, CHUNK_MS] = [200, 5, 40, 50];
const PROMPT = "A line of a conversation that has gone on for a while.\n".repeat(400);

/** The provider and the gateway each have a process, as they do in use. */
const PARTS = {
  async provider() {
    const event = (fields) => `data: ${JSON.stringify(fields)}\n\n`;
    const server = createServer(async (incoming, response) => {
      await once(incoming.resume(), "end");
      response.writeHead(200, { "content-type": "text/event-stream" });
      for (let chunk = 0; chunk < CHUNKS; chunk++) {
        response.write(event({ choices: [{ index: 0, delta: { content: "word " } }] }));
        await sleep(CHUNK_MS);
      }
      response.end(
        `${event({ choices: [], usage: { prompt_tokens: 5000, completion_tokens: CHUNKS } })}data: [DONE]\n\n`,
      );
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${server.address().port}/v1`;
  },
  /** A session for each stream, priced and under a budget. */
  gateway() {
    const prices = { "openai:made-up": { input: 1, output: 1 } };
    const gateway = new Models({ ...readConfig(undefined, () => {}), prices, providers: {} }).gateway(1000);
    const open = () => gateway.open({ model: { provider: "openai", name: "made-up" }, onCall() {} });
    return Promise.all(Array.from({ length: STREAMS }, async () => (await open().hostUrls()).openai));
  },
};

async function startPart(name, env = {}) {
  const child = fork(fileURLToPath(import.meta.url), [name], { env });
  return { child, address: (await once(child, "message"))[0] };
}

/** Each client calls again when its answer ends, and they start spread over one answer, so 200 are always open. */
async function firstBytes(addresses) {
  const body = JSON.stringify({
    model: "made-up",
    stream: true,
    messages: [{ role: "user", content: PROMPT }],
  });
  const times = [];
  const client = async (address, index) => {
    const agent = new Agent({ keepAlive: true });
    await sleep((index / STREAMS) * CHUNKS * CHUNK_MS);
    for (let call = 0; call < CALLS; call++) {
      const start = performance.now();
      const [answer] = await once(
        request(`${address}/chat/completions`, { method: "POST", agent }).end(body),
        "response",
      );
      if (answer.statusCode !== 200) throw new Error(`The gateway answered ${answer.statusCode}.`);
      await once(answer, "data");
      if (call > 0) times.push(performance.now() - start);
      await once(answer, "end");
    }
    agent.destroy();
  };
  await Promise.all(addresses.map(client));
  return times.sort((a, b) => a - b);
}

export async function gateway() {
  const { median, ms, row } = await import("./measure.mjs");
  const provider = await startPart("provider");
  const relay = await startPart("gateway", {
    OPENAI_BASE_URL: provider.address,
    OPENAI_API_KEY: "a-dummy-key-for-the-bench",
  });
  try {
    const [direct, through] = [
      await firstBytes(Array(STREAMS).fill(provider.address)),
      await firstBytes(relay.address),
    ];
    const slowest = ms(through[Math.floor(through.length * 0.99)]);
    const figures = `${ms(median(through))} (99%: ${slowest}) - ${ms(median(direct))}`;
    return [
      row("The gateway's delay at 200 streams, in ms", figures, median(through) - median(direct), {
        atMost: 5,
      }),
    ];
  } finally {
    for (const { child } of [provider, relay]) child.kill();
  }
}

if (process.send) process.send(await PARTS[process.argv[2]]());
