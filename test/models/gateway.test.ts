import { describe, expect, it } from "vitest";
import { filesContaining, rewardIf, steps, task } from "../support/files.ts";
import { gatewayTo } from "../support/gateway.ts";
import { run, SHELL_AGENT, statuses } from "../support/holdout.ts";
import { REAL_KEY, scriptedModel, serve, sse } from "../support/scripted-model.ts";

const STREAM = { "content-type": "text/event-stream" };

describe("metering", () => {
  const routes = [
    "/responses",
    "/chat/completions",
    "/v1/messages",
    "/v1beta/models/m:generateContent",
    "/v1beta/models/m:streamGenerateContent?alt=sse",
  ];
  it.each(routes.flatMap((route) => [true, false].map((stream) => [route, stream])))(
    "is exact on %s, with stream %s",
    async (route, stream) => {
      const model = await scriptedModel();
      const { ask, session, calls } = await gatewayTo(model);
      await ask(route, { stream });
      expect(await session.close()).toBeNull();
      const { input_tokens: input, cached_tokens: cached, output_tokens: output } = model.sent;
      expect(calls).toMatchObject([{ tokens: { input, cached, output } }]);
    },
  );

  it("prices cached input at its own rate, and an unknown model not at all", async () => {
    const { ask, session, calls } = await gatewayTo(await scriptedModel());
    await ask("/v1/messages", { model: "claude-sonnet-4-6" });
    await ask("/responses", { model: "home-made" });
    await session.close();
    expect(calls[0].costUsd).toBeCloseTo((501 * 3 + 302 * 0.3 + 10 * 3.75 + 43 * 15) / 1e6, 10);
    expect(calls[1]).toMatchObject({ model: "openai:home-made", costUsd: null });
  });

  it("takes an answer with no usage as unknown, not as free", async () => {
    const { ask, session, calls } = await gatewayTo(await serve((_request, response) => response.end("{}")));
    await ask("/responses");
    await session.close();
    expect(calls).toEqual([{ model: "openai:gpt-5.5", tokens: null, costUsd: null }]);
  });

  it("keeps the usage chunk that it asked for from a client that did not", async () => {
    const { ask } = await gatewayTo(await scriptedModel());
    expect(await ask("/chat/completions", { stream: true })).not.toContain("usage");
    expect(
      await ask("/chat/completions", { stream: true, stream_options: { include_usage: true } }),
    ).toContain("usage");
  });
});

describe("passing through", () => {
  it("hands on each part of a stream as it comes, byte for byte", async () => {
    const whole = Buffer.from(
      sse([
        { type: "response.output_item.added" },
        { type: "response.output_text.delta", delta: "🙂" },
        { type: "response.completed", response: { usage: { input_tokens: 7 } } },
      ]),
    );
    const split = whole.indexOf("🙂") + 2;
    let finish = () => {};
    const upstream = await serve((_request, response) => {
      response.writeHead(200, STREAM).write(whole.subarray(0, split));
      finish = () => response.end(whole.subarray(split));
    });
    const { post, session, calls } = await gatewayTo(upstream);
    const parts = [];
    for await (const part of (
      await post("/responses?x=1", { stream: true }, { headers: { "x-custom": "kept" } })
    ).body) {
      if (parts.push(part) === 1) finish();
    }
    await session.close();
    expect(Buffer.concat(parts)).toEqual(whole);
    expect(upstream.requests).toMatchObject([{ url: "/v1/responses?x=1", headers: { "x-custom": "kept" } }]);
    expect(calls[0].tokens.input).toBe(7);
  });

  it("lends the key for model calls only, and only to its own sandbox", async () => {
    const model = await scriptedModel();
    const { post, urls } = await gatewayTo(model);
    expect((await post("/files")).status).toBe(404);
    expect(
      (await fetch(`${new URL(urls.openai).origin}/guess/openai/v1/responses`, { method: "POST" })).status,
    ).toBe(404);
    expect(model.requests).toEqual([]);
  });

  it("masks a key that the provider sends back", async () => {
    const { ask } = await gatewayTo(
      await serve(({ headers }, response) => response.writeHead(400).end(headers.authorization)),
    );
    expect(await ask("/responses")).toBe("Bearer [masked]");
  });
});

describe("a fault", () => {
  const failing = (status) => (_request, response) =>
    response.writeHead(status).end('{"error": {"message": "no"}}');

  it.each([
    ["a refused key", failing(401), "HTTP 401: no"],
    ["a rate limit", failing(429), "HTTP 429: no"],
    ["an outage", failing(500), "HTTP 500: no"],
    ["an unknown model", failing(404), "HTTP 404: no"],
    ["a dropped connection", (_request, response) => response.destroy(), "cannot be reached"],
    [
      "a stream that stops",
      (_request, response) => response.writeHead(200, STREAM).end(sse([{ type: "response.created" }])),
      "cut short",
    ],
    [
      "an error in a stream",
      (_request, response) =>
        response.writeHead(200, STREAM).end(sse([{ type: "error", error: { message: "Overloaded" } }])),
      "Overloaded",
    ],
  ])("such as %s is the provider's", async (_what, handle, cause) => {
    const { ask, session } = await gatewayTo(await serve(handle));
    await ask("/responses");
    expect(await session.close()).toEqual({ kind: "fault", message: expect.stringContaining(cause) });
  });

  it("is not the provider's if the request was bad, was for another model, or a later one went well", async () => {
    const statuses = [200, 400, 404, 200, 500, 200, 403, 200];
    const upstream = await serve((_request, response) => response.writeHead(statuses.shift()).end("{}"));
    for (const bodies of [[{}, {}], [{ model: "another" }], [{}, { model: "another" }], [{}, {}, {}]]) {
      const { ask, session } = await gatewayTo(upstream);
      for (const body of bodies) await ask("/responses", body);
      expect(await session.close()).toBeNull();
    }
  });

  it("is nobody's if the client leaves, and what was reported until then is counted", async () => {
    const start = sse([
      { type: "message_start", message: { usage: { input_tokens: 9 } } },
      { type: "content_block_start" },
    ]);
    const { post, session, calls } = await gatewayTo(
      await serve((_request, response) => response.writeHead(200, STREAM).write(start)),
      { model: null },
    );
    await (await post("/v1/messages")).body.getReader().read();
    expect(await session.close()).toBeNull();
    expect(calls).toMatchObject([{ cut: true, tokens: { input: 9 } }]);
  });
});

it("puts a failed step down to the provider whose last call failed, keeps its work, and lets a pass stand", async () => {
  const server = await serve((_request, response) =>
    response.writeHead(503, { "retry-after": "0" }).end("{}"),
  );
  const call = `node -e 'fetch(process.env.OPENAI_BASE_URL + "/responses", { method: "POST", body: process.argv[1] })' '{"model": "m"}'`;
  const source = steps([{ run: call }, { run: `echo half >work; ${call}`, test: rewardIf("false") }, {}]);
  const { trial, read } = await run([source, ...SHELL_AGENT, "-m", "openai:m"], { env: server.env }).finally(
    server.close,
  );
  expect(statuses(trial)).toEqual(["passed", "ADAPTER_ERROR", "skipped"]);
  expect(read("diff.patch", "s2")).toContain("+half");
  expect(JSON.parse(read("outcome.json", "s2")).message).toContain("HTTP 503");
});

it("takes a verifier that asks for a real key through the gateway, and counts its spend apart", async () => {
  const model = await scriptedModel();
  const judge = `node -e 'fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", { method: "POST", body: "{}" })'`;
  const source = task({
    "task.toml": '[verifier.env]\nJUDGE = "${ANTHROPIC_API_KEY}"',
    "tests/test.sh": `echo $JUDGE; ${judge}; echo 1 >/logs/verifier/reward.txt`,
  });
  const { trial, read, out } = await run([source, "-a", "nop"], { env: model.env }).finally(model.close);
  expect(read("verifier/test-stdout.txt")).toBe("holdout-placeholder-key\n");
  expect(trial).toMatchObject({
    usage: { input_tokens: 0 },
    detail: { verifier_usage: { input_tokens: model.sent.input_tokens } },
  });
  expect(filesContaining(out, REAL_KEY)).toEqual([]);
});

describe("a client with no public network", () => {
  const SHELL = { name: "shell", input_schema: { type: "object" } };
  const offline = async () => {
    const upstream = await scriptedModel();
    return { upstream, ...(await gatewayTo(upstream, { offline: true })) };
  };

  it.each([
    [
      "/v1/messages",
      { tools: [SHELL, { type: "web_fetch_20250910" }], mcp_servers: [{}] },
      { tools: [SHELL] },
    ],
    ["/responses", { tools: [{ type: "web_search" }, { type: "mcp" }] }, {}],
    ["/chat/completions", { web_search_options: {} }, {}],
    [
      "/v1beta/models/gemini-2.5-pro:generateContent",
      { tools: [{ googleSearch: {} }, { urlContext: {} }] },
      {},
    ],
  ])("gets none of its provider's web tools at %s", async (path, sent, received) => {
    const { upstream, ask } = await offline();
    await ask(path, sent);
    expect(upstream.requests[0].body).toEqual({ model: "gpt-5.5", ...received });
  });

  it("may name an address in a tool's arguments, and not as a document to fetch", async () => {
    const { upstream, post } = await offline();
    const source = { type: "url", url: "https://example.invalid/fix.pdf" };
    const saying = (part) => post("/v1/messages", { messages: [{ role: "user", content: [part] }] });
    expect((await saying({ type: "document", source })).status).toBe(400);
    expect((await saying({ type: "tool_use", input: { source } })).status).toBe(200);
    expect(upstream.requests).toHaveLength(1);
  });
});
