import { describe, expect, it } from "vitest";
import { ECHO } from "../../src/core/model.ts";
import { levelFor } from "../../src/models/efforts.ts";
import { Providers } from "../../src/models/providers.ts";
import { gatewayTo, quiz, runHere, useServer } from "../support/gateway.ts";
import { REAL_KEY, scriptedModel } from "../support/scripted-model.ts";

describe("a provider's address", () => {
  it.each([
    ["deepseek", "anthropic", { DEEPSEEK_API_KEY: "k" }, "https://api.deepseek.com/anthropic"],
    ["zai", "anthropic", { ZAI_BASE_URL: "https://z.test/api/paas/v4/" }, "https://z.test/api/anthropic"],
    ["deepseek", "anthropic", { DEEPSEEK_BASE_URL: "http://d.test/v1" }, "http://d.test/anthropic"],
    ["google", "openai", { GOOGLE_GEMINI_BASE_URL: "http://g.test" }, "http://g.test/v1beta/openai"],
    ["openai", "openai", { OPENAI_BASE_URL: "http://o.test" }, "http://o.test"],
    ["vllm", "openai", { VLLM_BASE_URL: "http://v.test:8000" }, "http://v.test:8000/v1"],
    ["vllm", "anthropic", { VLLM_BASE_URL: "http://v.test/v1" }, "http://v.test"],
    ["ollama", "openai", {}, "http://127.0.0.1:11434/v1"],
    ["ollama", "responses", { OLLAMA_HOST: "box.test" }, "http://box.test:11434/v1"],
  ])("for %s on the %s wire follows %o", (provider, wire, env, url) => {
    expect(new Providers(env).upstream(provider, wire).url).toBe(url);
  });

  it("is refused where it is none, and so is a missing key", () => {
    expect(new Providers({ MIMO_BASE_URL: "mimo.test" }).upstream("mimo", "openai")).toContain(
      "MIMO_BASE_URL must",
    );
    expect(new Providers({}).upstream("qwen", "openai")).toContain("DASHSCOPE_API_KEY is not set");
  });
});

it("keeps every sign in a model's name after the first", () => {
  const providers = new Providers({});
  expect(providers.parse("openrouter/qwen/qwen3:free")).toEqual({
    provider: "openrouter",
    name: "qwen/qwen3:free",
  });
  expect(providers.parse("ollama:qwen3:8b")).toEqual({ provider: "ollama", name: "qwen3:8b" });
});

it("takes a call on Anthropic's wire to DeepSeek, with DeepSeek's key alone", async () => {
  const server = await scriptedModel();
  const env = {
    DEEPSEEK_BASE_URL: server.url,
    DEEPSEEK_API_KEY: REAL_KEY,
    ANTHROPIC_API_KEY: "not-for-deepseek",
  };
  const { ask, calls } = await gatewayTo(server, {
    env,
    model: { provider: "deepseek", name: "deepseek-chat" },
  });
  await ask("/v1/messages");
  expect(server.requests).toMatchObject([
    {
      url: "/anthropic/v1/messages",
      headers: { authorization: `Bearer ${REAL_KEY}`, "x-api-key": REAL_KEY },
    },
  ]);
  await expect.poll(() => calls[0]?.costUsd).toBeGreaterThan(0);
});

it("lends a subscription's token to its vendor's agent, and to no other", async () => {
  const server = await scriptedModel();
  const env = { ANTHROPIC_BASE_URL: server.url, CLAUDE_CODE_OAUTH_TOKEN: REAL_KEY };
  for (const subscription of ["CLAUDE_CODE_OAUTH_TOKEN", undefined])
    await (await gatewayTo(server, { env, model: null, subscription })).ask("/v1/messages");
  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual([
    `Bearer ${REAL_KEY}`,
    undefined,
  ]);
  expect(new Providers({ CLAUDE_CODE_OAUTH_TOKEN: REAL_KEY }).upstream("anthropic", "anthropic")).toContain(
    "own agent alone",
  );
});

it("sends every call to a fixed model, whichever the client names", async () => {
  const server = await scriptedModel();
  const { ask } = await gatewayTo(server, { model: { provider: "google", name: "small" }, fixed: true });
  await ask("/v1beta/models/huge:generateContent?key=holdout-placeholder-key");
  await ask("/chat/completions", { model: "huge" });
  expect(server.requests).toMatchObject([
    { url: "/v1beta/models/small:generateContent", headers: { "x-goog-api-key": REAL_KEY } },
    { url: "/v1beta/openai/chat/completions", body: { model: "small" } },
  ]);
});

it.each([
  [
    "/chat/completions",
    {
      messages: [
        { role: "user", content: "say this" },
        { role: "assistant", content: "no" },
      ],
    },
  ],
  ["/responses", { input: "say this" }],
  ["/v1/messages", { messages: [{ role: "user", content: [{ type: "text", text: "say this" }] }] }],
  [
    "/v1beta/models/echo:streamGenerateContent?alt=sse",
    { contents: [{ role: "user", parts: [{ text: "say this" }] }] },
  ],
])("echo repeats the prompt on %s, for nothing", async (path, body) => {
  const { ask, session, calls } = await gatewayTo({ env: {} }, { model: ECHO });
  for (const stream of [true, false]) expect(await ask(path, { ...body, stream })).toContain('"say this"');
  expect(await session.close()).toBeNull();
  expect(calls).toEqual(
    Array(2).fill({ model: "echo", tokens: { input: 2, cached: 0, output: 2 }, costUsd: 0 }),
  );
});

it.each([
  ["gpt-5.5", "responses", "xhigh"],
  ["gpt-6.2-sol", "responses", "max"],
  ["gpt-5", "openai", "high"],
  ["claude-opus-4-5-20251101", "anthropic", "high"],
  ["claude-sonnet-4-6", "anthropic", "max"],
  ["gemini-3.1-pro-preview", "google", "high"],
])("asks %s on the %s wire for %s, where the effort is max", (name, wire, level) => {
  expect([levelFor("max", name, wire), levelFor("low", name, wire)]).toEqual([level, "low"]);
});

describe("a provider in holdout.toml", () => {
  it("gets the calls, with the key from its own variable", async () => {
    const server = await scriptedModel();
    useServer({ ...server, env: { HOUSE_KEY: REAL_KEY } });
    const toml = `[providers.house]\nanthropic = "${server.url}/a/"\nkey_env = "HOUSE_KEY"`;
    const { trial } = await runHere({ benchmarks: [quiz(1)], models: ["house/big"], toml });
    expect(trial).toMatchObject({ status: "passed", model: "house:big", cost_usd: null });
    expect(server.requests).toMatchObject([{ url: "/a/v1/messages", headers: { "x-api-key": REAL_KEY } }]);
  });

  it.each([
    ['openai = "localhost:4000"', /holdout.toml:2: .* must be an address/],
    ['key_env = "sk-pasted-by-mistake"', /holdout.toml:2: .* name of a variable(?!.*pasted)/],
    ["", /house .*no address/],
  ])("with %j is refused by name", async (line, message) => {
    await expect(
      runHere({ benchmarks: [quiz(1)], models: ["house:big"], toml: `[providers.house]\n${line}` }),
    ).rejects.toThrow(message);
  });
});
