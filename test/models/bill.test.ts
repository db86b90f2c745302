import { expect, it } from "vitest";
import { Budget } from "../../src/models/budget.ts";
import { gatewayTo, quiz, runHere, useServer } from "../support/gateway.ts";
import { serve } from "../support/scripted-model.ts";

const answering = (answer) => serve((_request, response) => response.end(JSON.stringify(answer)));

async function metered(label, path, answer) {
  const [provider, name] = label.split(/:(.*)/);
  const server = await answering(answer);
  const env = { ...server.env, OPENROUTER_BASE_URL: server.url };
  const { ask, session, calls } = await gatewayTo(server, { env, model: { provider, name } });
  await ask(path);
  await session.close();
  return calls[0];
}

const SONNET = ["anthropic:claude-sonnet-4-6", "/v1/messages"];
const GPT = ["openai:gpt-5.5", "/responses"];
const ROUTED = ["openrouter:qwen/qwen3-coder:nitro", "/chat/completions"];
const plain = { input_tokens: 100_000, output_tokens: 0 };
const search = (type) => ({ type: "web_search_call", action: { type } });

// 100,000 tokens of input cost $0.30 on Sonnet 4.6, $0.50 on GPT-5.5 and Opus 4.6, and $0.80 on GPT-6.3.
it.each([
  [
    "a cache write",
    "openai:gpt-6.3-astra",
    "/responses",
    { usage: { ...plain, input_tokens_details: { cache_write_tokens: 100_000 } } },
    1,
  ],
  ["the priority tier", ...GPT, { service_tier: "priority", usage: plain }, 1.25],
  ["the flex tier", ...GPT, { service_tier: "flex", usage: plain }, 0.25],
  ["OpenAI's searches", ...GPT, { output: [search("search"), search("open_page")], usage: plain }, 0.51],
  [
    "Anthropic's searches",
    ...SONNET,
    { usage: { ...plain, server_tool_use: { web_search_requests: 3, web_fetch_requests: 9 } } },
    0.33,
  ],
  [
    "ordinary terms",
    ...SONNET,
    { usage: { ...plain, service_tier: "standard", speed: "standard", inference_geo: "not_available" } },
    0.3,
  ],
  ["inference in the US", ...SONNET, { usage: { ...plain, inference_geo: "us" } }, 0.33],
  [
    "a compaction",
    ...SONNET,
    {
      usage: {
        ...plain,
        iterations: [
          { type: "compaction", ...plain },
          { type: "message", ...plain },
        ],
      },
    },
    0.6,
  ],
  [
    "an advisor",
    ...SONNET,
    { usage: { ...plain, iterations: [{ type: "advisor_message", model: "claude-opus-4-6", ...plain }] } },
    0.8,
  ],
  [
    "reasoning that only the total shows",
    "openai:gpt-5.5",
    "/chat/completions",
    { usage: { prompt_tokens: 0, completion_tokens: 0, total_tokens: 1000 } },
    0.03,
  ],
  [
    "a stated cost",
    ...ROUTED,
    { usage: { prompt_tokens: 9, cost: 0.208, cost_details: { upstream_inference_cost: 0.2 } } },
    0.208,
  ],
  [
    "a fee on one's own key",
    ...ROUTED,
    { usage: { cost: 0.01, is_byok: true, cost_details: { upstream_inference_cost: 0.2 } } },
    0.21,
  ],
])("bills %s", async (_what, model, path, answer, usd) => {
  expect((await metered(model, path, answer)).costUsd).toBeCloseTo(usd, 9);
});

it.each([
  [{ speed: "fast" }, "speed=fast"],
  [{ service_tier: "priority" }, "service_tier=priority"],
  [{ server_tool_use: { new_tool_requests: 1 } }, "new_tool_requests"],
  [{ video_tokens: 5 }, "video_tokens"],
])("gives only a lower bound for %j", async (more, part) => {
  const call = await metered(...SONNET, { usage: { ...plain, ...more } });
  expect(call).toMatchObject({ costUsd: null, knownUsd: expect.closeTo(0.3, 9), unpriced: [part] });
});

it("shows a lower bound, and counts it towards the budget", async () => {
  const usage = { ...plain, speed: "fast" };
  useServer(await answering({ type: "message", content: [{ type: "text", text: "done" }], usage }));
  const { trial, entry } = await runHere({
    benchmarks: [quiz(5)],
    models: [SONNET[0]],
    budget: 0.5,
    parallel: 1,
  });
  expect(entry).toMatchObject({ cost_usd: null, cost_at_least_usd: expect.closeTo(0.6, 9), unfinished: 3 });
  expect(entry.notes).toEqual([expect.stringMatching(/lower bound.*speed=fast/)]);
  expect(trial.facts).toMatchObject({ cost_at_least_usd: expect.closeTo(0.3, 9), unpriced: ["speed=fast"] });
});

it("keeps a budget on an unlisted model whose provider states each cost", async () => {
  const server = await answering({ usage: { cost: 0.6 } });
  const model = { provider: "openrouter", name: "unlisted:nitro" };
  const { post } = await gatewayTo(server, {
    env: { OPENROUTER_BASE_URL: server.url },
    model,
    budget: new Budget(1),
  });
  for (let call = 0; call < 3; call++) await post("/chat/completions");
  expect(server.requests).toHaveLength(2);
});
