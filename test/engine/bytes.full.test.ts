import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { task } from "../support/files.ts";
import { run } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER } from "../support/needs.ts";
import { REAL_KEY } from "../support/scripted-model.ts";

/** Sizes around those at which buffers and frames end. */
const size = fc.oneof(
  fc.nat(40),
  fc.nat(300_000),
  fc
    .tuple(fc.constantFrom(2 ** 12, 2 ** 14, 2 ** 16), fc.integer({ min: -9, max: 9 }))
    .map(([base, off]) => base + off),
);
const EXCHANGES = fc.sample(
  fc.record({
    up: fc.array(size, { maxLength: 4 }),
    down: fc.array(size, { maxLength: 4 }),
    status: fc.constantFrom(200, 400),
    hasLength: fc.boolean(),
  }),
  { seed: 1, numRuns: 80 },
);

/** Sends each exchange's chunks, and prints whether the answer's bytes were those that its header names. */
const CLIENT = `
import { createHash, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";
const hash = (bytes) => createHash("sha256").update(bytes).digest("hex");
const [direct] = process.argv.slice(2), gateway = process.env.OPENAI_BASE_URL + "/chat/completions";
for (const [index, { up }] of JSON.parse(readFileSync("exchanges.json")).entries())
  for (const [url, options] of [[process.env.http_proxy, { path: direct }], [gateway, {}]]) {
    const chunks = [Buffer.from(\`{ "model": "gpt-5.5", "index": \${index}, "pad": "\`), ...up.map((size) => Buffer.from(randomBytes(size).toString("hex").slice(size))), Buffer.from('é" }')];
    const reply = await new Promise((resolve) => {
      const sent = request(url, { method: "POST", ...options }, resolve);
      for (const chunk of chunks) sent.write(chunk);
      sent.end();
    });
    console.log(index, reply.statusCode, hash(Buffer.concat(chunks)), hash(await buffer(reply)));
  }`;

const hash = (bytes) => createHash("sha256").update(bytes).digest("hex");
const bytesOf = (length, seed) =>
  createHash("shake128", { outputLength: length }).update(String(seed)).digest();
const asJson = (chunks) =>
  ['{ "pad": "', ...chunks.map((bytes) => bytes.toString("hex").slice(bytes.length)), 'é" }'].map((text) =>
    Buffer.from(text),
  );

for (const [sandbox, isThere] of [
  ["bubblewrap", HAS_BUBBLEWRAP],
  ["docker", HAS_DOCKER],
])
  describeWith(sandbox, isThere, `the proxy and the gateway in ${sandbox}`, () => {
    it("pass every byte unchanged, at any size and in any chunks", async () => {
      const seen = [];
      const server = createServer(async (request, response) => {
        const received = await buffer(request);
        const { index } = JSON.parse(received);
        const { down, status, hasLength } = EXCHANGES[index];
        // The gateway takes a success that is not JSON for a wrong address.
        const chunks = status === 200 ? asJson(down.map(bytesOf)) : down.map(bytesOf);
        const whole = Buffer.concat(chunks);
        seen.push(`${index} ${status} ${hash(received)} ${hash(whole)}`);
        response.writeHead(status, hasLength ? { "content-length": whole.length } : {});
        for (const chunk of chunks) await (response.write(chunk) || tick());
        response.end();
      });
      await new Promise((resolve) => server.listen(0, "127.0.0.2", resolve));
      onTestFinished(() => server.close().closeAllConnections());
      const url = `http://127.0.0.2:${server.address().port}`;
      const source = task({
        "task.toml": '[agent]\nnetwork_mode = "allowlist"\nallowed_hosts = ["127.0.0.2"]',
        "environment/client.mjs": CLIENT,
        "environment/exchanges.json": JSON.stringify(EXCHANGES),
      });
      const env = { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: REAL_KEY };
      const { read } = await run(
        [source, "-a", `cmd:node client.mjs ${url}/; touch done`, "-m", "openai:gpt-5.5"],
        { sandbox, env },
      );
      expect(seen).toHaveLength(2 * EXCHANGES.length);
      expect(read("stdout.log").trim().split("\n")).toEqual(seen);
    });
  });
