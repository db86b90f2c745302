import { describe, expect, it } from "vitest";
import { readRefusal } from "../../src/models/refusals.ts";
import { task } from "../support/files.ts";
import { gatewayTo, quiz, runHere, useServer } from "../support/gateway.ts";
import { replyTo, scriptedModel, serve } from "../support/scripted-model.ts";

const AT_ONCE = { "retry-after": "0" };

/** A model whose first calls go wrong in these ways. */
function after(...mishaps) {
  return scriptedModel((request, response) => {
    const mishap = mishaps.shift();
    mishap?.(response, request);
    return Boolean(mishap);
  });
}

const status =
  (code, headers = AT_ONCE, error = { message: "no" }) =>
  (response) =>
    response.writeHead(code, headers).end(JSON.stringify({ error }));

describe("a transient fault", () => {
  it("is tried again, and the client sees only the answer", async () => {
    const halfAnswer = (response) =>
      response.writeHead(200, { "content-length": 99 }).write("{", () => response.destroy());
    const model = await after(halfAnswer, status(429), status(529));
    const { post, session, calls } = await gatewayTo(model, { retries: 3 });
    expect((await post("/responses")).status).toBe(200);
    expect([await session.close(), model.requests.length, calls.length]).toEqual([null, 4, 1]);
  });

  it("that outlasts the retries stops the client, and not the run", async () => {
    const model = await after(...Array(9).fill(status(500)));
    const { post, session, gateway } = await gatewayTo(model, { retries: 2 });
    expect((await post("/responses")).status).toBe(500);
    expect(await session.close()).toEqual({ kind: "fault", message: "openai:gpt-5.5: HTTP 500: no" });
    expect([model.requests.length, session.stopped.aborted, gateway.stopReason()]).toEqual([3, true, null]);
  });

  it("is waited out for as long as Retry-After says, off the agent's clock", async () => {
    useServer(await after(status(429, { "retry-after": "4" })));
    const call = `curl -s "$OPENAI_BASE_URL/responses" -d '{"model": "m"}' && touch done`;
    const source = task({ "task.toml": "[agent]\ntimeout_sec = 3", "instruction.md": "RUN<<touch done>>" });
    const { trials } = await runHere({ sources: [source], agents: [`cmd:${call}`], models: ["openai:m"] });
    expect(trials).toMatchObject([{ status: "passed", turns: 1 }]);
    expect(trials[0].detail.agent_timed_out).toBeUndefined();
  });

  it("stops a client whose streams break three times in a row", async () => {
    const cut = (response, request) => {
      const { headers, parts } = replyTo(request, { text: "half" });
      response.writeHead(200, headers).end(parts.slice(0, -1).join(""));
    };
    const { ask, session } = await gatewayTo(await after(cut, cut, undefined, cut, cut, cut));
    for (let call = 0; call < 5; call++) await ask("/responses", { stream: true });
    expect(session.stopped.aborted).toBe(false);
    await ask("/responses", { stream: true });
    expect((await session.close()).message).toContain("cut short");
    expect(session.stopped.aborted).toBe(true);
  });

  it.each([
    ["blames the provider for a chat that breaks between its last words and its usage", 2, /cut short/],
    ["and passes on whole one that breaks after both", 3, /^none$/],
  ])("%s", async (_what, sent, fault) => {
    const breaking = (response, request) => {
      const { headers, parts } = replyTo(request, { text: "half" });
      response.writeHead(200, headers).write(parts.slice(0, sent).join(""), () => response.destroy());
    };
    const { ask, session } = await gatewayTo(await after(breaking));
    const arrived = await ask("/chat/completions", { stream: true }).then(
      () => true,
      () => false,
    );
    expect((await session.close())?.message ?? "none").toMatch(fault);
    if (sent === 3) expect(arrived).toBe(true);
  });
});

it.each([
  [429, { "retry-after": "7" }, "", { kind: "transient", retryAfterSec: 7 }],
  [429, { "retry-after-ms": "250", "retry-after": "1" }, "", { kind: "transient", retryAfterSec: 0.25 }],
  [503, { "retry-after": "Thu, 01 Jan 1970 00:00:00 GMT" }, "", { kind: "transient", retryAfterSec: 0 }],
  [
    429,
    {},
    '{"error": {"message": "You exceeded your quota", "details": [{"retryDelay": "12s"}]}}',
    { kind: "transient", retryAfterSec: 12 },
  ],
  [429, { "retry-after": "9000" }, "", { kind: "limit" }],
  [429, { "anthropic-ratelimit-unified-status": "rejected" }, "", { kind: "limit" }],
  [429, {}, '{"error": {"code": "insufficient_quota"}}', { kind: "limit" }],
  [402, {}, "", { kind: "limit" }],
  [400, {}, '{"error": {"message": "API key not valid."}}', { kind: "key" }],
  [400, {}, '{"error": {"message": "prompt is too long"}}', { kind: "content" }],
  [400, {}, '{"error": {"message": "Your request exceeded model token limit: 262144"}}', { kind: "content" }],
  [400, {}, '{"error": {"message": "max_tokens is too large: 64000."}}', { kind: "request" }],
  [400, {}, '{"error": {"code": "cyber_policy"}}', { kind: "content" }],
  [
    429,
    { "retry-after": "1" },
    '{"error": {"message": "Request too large for gpt-5.5"}}',
    { kind: "content" },
  ],
  [
    402,
    { "retry-after": "5" },
    '{"error": {"message": "Not enough credits just now"}}',
    { kind: "transient" },
  ],
  [
    429,
    {},
    '{"error": {"code": "insufficient_quota", "message": "Allocated quota exceeded"}}',
    { kind: "transient" },
  ],
  [429, {}, '{"error": {"code": "1308", "message": "Usage limit reached for 5 hour"}}', { kind: "limit" }],
  [429, {}, '{"error": {"message": "Your prepayment credits are depleted."}}', { kind: "limit" }],
  [
    429,
    {},
    '{"error": {"message": "Please try again in 1.054s."}}',
    { kind: "transient", retryAfterSec: 1.054 },
  ],
  [
    400,
    {},
    '{"message": "The model identifier is invalid."}',
    { message: "HTTP 400: The model identifier is invalid." },
  ],
])("reads %i with %j and %j as %j", (code, headers, body, refusal) => {
  expect(readRefusal({ status: code, headers, body: Buffer.from(body) })).toMatchObject(refusal);
});

describe("a run", () => {
  const options = { benchmarks: [quiz(20)], models: ["openai:gpt-5.5"], parallel: 2 };

  it.each([
    [401, /The key is refused .* Fix OPENAI_API_KEY/],
    [404, /The model is refused/],
  ])("stops at a %i, instead of meeting it in every trial", async (code, warning) => {
    const server = useServer(await serve((_request, response) => status(code)(response)));
    const { entry, warnings } = await runHere(options);
    expect(server.requests.length).toBeLessThanOrEqual(2);
    expect(entry).toMatchObject({
      failure_counts: { ADAPTER_ERROR: server.requests.length },
      unfinished: 20 - server.requests.length,
    });
    expect(warnings).toEqual([expect.stringMatching(warning)]);
  });

  it("leaves its trials unfinished at a usage limit, and finishes them later", async () => {
    const limit = status(429, {}, { type: "usage_limit_reached", message: "Try again on Tuesday" });
    useServer(await after(undefined, undefined, undefined, limit));
    const { entry, warnings, given } = await runHere({ ...options, parallel: 1 });
    expect([entry.metrics.pass_rate.n, entry.unfinished, entry.failure_counts]).toEqual([3, 17, {}]);
    expect(warnings[0]).toMatch(/usage limit .*Tuesday.*"holdout resume"/);
    expect((await runHere(given)).entry.metrics.pass_rate).toMatchObject({ value: 1, n: 20 });
  });
});
