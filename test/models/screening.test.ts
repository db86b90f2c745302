import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { task } from "../support/files.ts";
import { gatewayTo, runHere, useServer } from "../support/gateway.ts";
import { scriptedModel } from "../support/scripted-model.ts";

const OWN = { type: "function", name: "shell" };

it.each([
  [{ tools: [OWN, { type: "next_years_browser" }] }, { tools: [OWN] }, ["next_years_browser"]],
  [
    { tools: [{ type: "shell", environment: { type: "container_auto" } }], tool_choice: "required" },
    {},
    ["shell"],
  ],
  [
    { input: [{ tools: [{ type: "namespace", tools: [OWN, { type: "mcp" }] }] }] },
    { input: [{ tools: [{ type: "namespace", tools: [OWN] }] }] },
    ["mcp"],
  ],
  [
    { fallbacks: [{ model: "larger" }], tools: [{ type: "advisor_20260301" }] },
    {},
    ["fallbacks", "advisor_20260301"],
  ],
  [{ tools: [OWN], mcp_servers: [] }, { tools: [OWN], mcp_servers: [] }, []],
])("with no network, sends %j as %j and records %j", async (sent, received, blocked) => {
  const server = await scriptedModel();
  const { ask, session } = await gatewayTo(server, { offline: true, scored: true });
  await ask("/responses", sent);
  expect(server.requests[0].body).toEqual({ model: "gpt-5.5", ...received });
  expect(session.account().blockedTools).toEqual(blocked);
});

it("with no network, refuses a model that searches by itself and a request that it cannot read", async () => {
  const server = await scriptedModel();
  const { post } = await gatewayTo(server, { offline: true });
  const packed = {
    body: gzipSync('{"tools": [{"type": "web_search"}]}'),
    headers: { "content-encoding": "gzip" },
  };
  const replies = [
    await post("/responses", { model: "gpt-4o-search-preview" }),
    await post("/responses", {}, packed),
  ];
  expect([replies.map(({ status }) => status), server.requests]).toEqual([[400, 400], []]);
});

it("lets a scored agent call cheaper models, and no dearer one", async () => {
  const server = await scriptedModel();
  const { post } = await gatewayTo(server, {
    model: { provider: "openai", name: "gpt-5-mini" },
    scored: true,
  });
  await post("/responses", { model: "gpt-5-nano" });
  await post("/responses", { model: "gpt-5.5" });
  expect((await post("/v1/messages", { model: "claude-opus-4-6" })).status).toBe(400);
  expect(server.requests.map(({ body }) => body.model)).toEqual(["gpt-5-nano", "gpt-5-mini"]);
});

it("reports the models that did a trial's work, and the tools that were blocked", async () => {
  useServer(await scriptedModel());
  const body = JSON.stringify({ model: "other", tools: [{ type: "web_search" }] });
  const { trial, entry } = await runHere({
    sources: [task({ "task.toml": '[environment]\nnetwork_mode = "no-network"' })],
    agents: [`cmd:curl -s "$OPENAI_BASE_URL/responses" -d '${body}'`],
    models: ["openai:named"],
  });
  expect(trial.facts).toMatchObject({ calls_by_model: { "openai:other": 1 }, blocked_tools: ["web_search"] });
  expect(entry.notes).toEqual([
    expect.stringContaining("not to openai:named but to openai:other"),
    expect.stringContaining("web_search"),
  ]);
});
