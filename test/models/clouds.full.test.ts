import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { folder } from "../support/files.ts";
import { gatewayTo } from "../support/gateway.ts";
import { REAL_KEY, replyTo, replyWith, serve } from "../support/scripted-model.ts";

// The SDKs read this process's variables, and must find only dummy credentials and no metadata service.
beforeEach(() => {
  for (const name of Object.keys(process.env))
    if (/^(AWS|GOOGLE|GCLOUD|CLOUDSDK|AZURE|ANTHROPIC)_/.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("HOME", folder());
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  vi.stubEnv("METADATA_SERVER_DETECTION", "none");
});
afterEach(() => vi.unstubAllEnvs());

const TOKENS = { input: 1000, cached: 400, output: 50 };

const word = (value) => Buffer.from(new Uint32Array([value]).buffer).reverse();
/** The CRC-32, which gzip puts in its trailer. */
const checksum = (bytes) => word(gzipSync(bytes).readUInt32LE(gzipSync(bytes).length - 8));

/** One message of Amazon's event stream encoding. */
function frame(headers, payload) {
  const head = Buffer.concat(
    Object.entries(headers).map(([name, value]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([word(16 + head.length + body.length), word(head.length)]);
  const message = Buffer.concat([prelude, checksum(prelude), head, body]);
  return Buffer.concat([message, checksum(message)]);
}

describe("Amazon Bedrock", () => {
  const model = { provider: "bedrock", name: "us.anthropic.claude-sonnet-4-6" };
  const EVENTS = { "content-type": "application/vnd.amazon.eventstream" };
  const through = (server, options) =>
    gatewayTo(server, {
      env: { AWS_REGION: "us-west-2", ANTHROPIC_BEDROCK_BASE_URL: server.url },
      model,
      ...options,
    });
  const signIn = () => {
    vi.stubEnv("AWS_ACCESS_KEY_ID", "AKIDDUMMY");
    vi.stubEnv("AWS_SECRET_ACCESS_KEY", REAL_KEY);
  };

  it("gets signed requests, is tried again after throttling inside a stream, and is metered", async () => {
    signIn();
    const server = await serve(({ body }, response) => {
      const throttled = { ":message-type": "exception", ":exception-type": "throttlingException" };
      if (server.requests.length === 1)
        return response.writeHead(200, EVENTS).end(frame(throttled, { message: "Too many tokens" }));
      const { parts } = replyTo({ url: "/v1/messages", body: { ...body, stream: true } }, { text: "hello" });
      const chunk = { ":message-type": "event", ":event-type": "chunk" };
      const frames = parts.map((part) => frame(chunk, { bytes: btoa(/data: (.*)/.exec(part)[1]) }));
      response.writeHead(200, EVENTS).end(Buffer.concat(frames));
    });
    const { ask, session, calls } = await through(server, { retries: 1 });
    expect(await ask("/v1/messages?beta=true", { stream: true })).toMatch(/hello.*event: message_stop/s);
    expect(await session.close()).toBeNull();
    const [, { url, headers, body }] = server.requests;
    expect(url).toBe(`/model/${model.name}/invoke-with-response-stream`);
    expect(headers.authorization).toMatch(
      /^AWS4-HMAC-SHA256 Credential=AKIDDUMMY\/\d+\/us-west-2\/bedrock\//,
    );
    expect(body).toEqual({ anthropic_version: "bedrock-2023-05-31" });
    expect(calls).toMatchObject([{ tokens: TOKENS, costUsd: expect.closeTo(0.002937, 6) }]);
  });

  it("stops the run with its own words for a wrong model", async () => {
    signIn();
    const server = await serve((_request, response) =>
      response.writeHead(400).end('{"message": "Invalid model"}'),
    );
    const { ask, session, gateway } = await through(server);
    await ask("/v1/messages");
    await session.close();
    expect(gateway.stopReason()).toContain("HTTP 400: Invalid model");
  });

  it("stops the run where there are no credentials", async () => {
    const server = await serve(() => {});
    const { ask, gateway } = await through(server);
    await ask("/v1/messages");
    expect([gateway.stopReason(), server.requests]).toEqual([
      expect.stringMatching(/key is refused.*credentials/),
      [],
    ]);
  });
});

describe("Vertex AI", () => {
  const PLACE = "projects/p1/locations/us-east5/publishers";

  it("gets Claude's calls with the token that Google's library signs", async () => {
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    // Outside Google's own universe the library signs its token itself, and calls no server for one.
    const account = {
      type: "service_account",
      client_email: "dummy@p1.invalid",
      private_key: privateKey.export({ type: "pkcs8", format: "pem" }),
      universe_domain: "test.invalid",
    };
    vi.stubEnv(
      "GOOGLE_APPLICATION_CREDENTIALS",
      `${folder({ "key.json": JSON.stringify(account) })}/key.json`,
    );
    const server = await serve(({ body }, response) =>
      replyWith({ url: "/v1/messages", body }, response, "hello"),
    );
    const { ask, session, calls } = await gatewayTo(server, {
      env: {
        ANTHROPIC_VERTEX_BASE_URL: `${server.url}/v1`,
        GOOGLE_CLOUD_PROJECT: "p1",
        CLOUD_ML_REGION: "us-east5",
      },
      model: { provider: "vertex-anthropic", name: "claude-sonnet-4-5@20250929" },
    });
    expect(await ask("/v1/messages?beta=true", { stream: true })).toContain("hello");
    await session.close();
    const [{ url, headers, body }] = server.requests;
    expect(url).toBe(`/v1/${PLACE}/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict`);
    expect(body).toEqual({ stream: true, anthropic_version: "vertex-2023-10-16" });
    expect(JSON.parse(Buffer.from(headers.authorization.split(".")[1], "base64url")).iss).toBe(
      account.client_email,
    );
    expect(calls).toMatchObject([{ tokens: TOKENS, costUsd: expect.closeTo(0.00267, 6) }]);
  });

  it("gets Gemini's calls", async () => {
    const server = await serve((request, response) => replyWith(request, response, "hello"));
    const place = { GOOGLE_CLOUD_PROJECT: "p1", GOOGLE_CLOUD_LOCATION: "us-east5" };
    const { ask, session, calls } = await gatewayTo(server, {
      env: { ...place, GOOGLE_VERTEX_BASE_URL: server.url, CLOUDSDK_AUTH_ACCESS_TOKEN: REAL_KEY },
      model: { provider: "vertex", name: "gemini-2.5-pro" },
    });
    await ask("/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse");
    await session.close();
    expect(server.requests).toMatchObject([
      {
        url: `/v1beta1/${PLACE}/google/models/gemini-2.5-pro:streamGenerateContent?alt=sse`,
        headers: { authorization: `Bearer ${REAL_KEY}` },
      },
    ]);
    expect(calls).toMatchObject([{ tokens: TOKENS, costUsd: expect.any(Number) }]);
  });
});

describe("Azure OpenAI", () => {
  const model = { provider: "azure", name: "our-deployment" };
  const answer = JSON.stringify({ model: "gpt-5.5", usage: { input_tokens: 100_000, output_tokens: 0 } });

  it("gets its key, and a deployment is priced as the model that answers", async () => {
    const server = await serve((_request, response) => response.end(answer));
    const env = { AZURE_OPENAI_ENDPOINT: `${server.url}/`, AZURE_OPENAI_API_KEY: REAL_KEY };
    const { ask, session, calls } = await gatewayTo(server, { env, model });
    await ask("/responses");
    await session.close();
    expect(server.requests).toMatchObject([
      { url: "/openai/v1/responses", headers: { "api-key": REAL_KEY } },
    ]);
    expect(calls).toMatchObject([{ model: "azure:our-deployment", costUsd: 0.5 }]);
  });

  it("gets the token that Microsoft's library has from the Azure CLI", async () => {
    const token = JSON.stringify({ accessToken: REAL_KEY, expires_on: Math.round(Date.now() / 1000) + 3600 });
    const bin = folder();
    writeFileSync(`${bin}/az`, `#!/bin/sh\necho '${token}'`, { mode: 0o755 });
    vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
    vi.stubEnv("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential");
    const server = await serve((_request, response) => response.end(answer));
    const { ask } = await gatewayTo(server, { env: { AZURE_OPENAI_ENDPOINT: server.url }, model });
    await ask("/responses");
    expect(server.requests[0].headers.authorization).toBe(`Bearer ${REAL_KEY}`);
  });
});
