import { afterEach, describe, expect, it, vi } from "vitest";
import * as clock from "../../src/lib/os/clock.ts";
import { pauseSec } from "../../src/models/retries.ts";
import { rewardIf, task } from "../support/files.ts";
import { GPT, gatewayTo, quiz, runHere, useServer } from "../support/gateway.ts";
import { replyWith, scriptedModel, serve, sse } from "../support/scripted-model.ts";

const STREAM = { "content-type": "text/event-stream" };
const refuse = (response, status, message, headers = {}) =>
  response.writeHead(status, headers).end(JSON.stringify({ error: { message } }));
const failedWith = (code) =>
  sse([
    { type: "response.created" },
    { type: "response.failed", response: { error: { code, message: "no" } } },
  ]);

/** Returns a function that moves the gateway's clock on. */
function useClock() {
  let now = 1000;
  vi.spyOn(clock, "awakeSeconds").mockImplementation(() => now);
  return (seconds) => {
    now += seconds;
  };
}
afterEach(() => vi.restoreAllMocks());

describe("a set-up mistake", () => {
  const options = { benchmarks: [quiz(9)], parallel: 1 };

  it.each([
    ["a 400 in any words", (response) => refuse(response, 400, "Modell unbekannt"), /Modell unbekannt/],
    ["a web page", (response) => response.end("<h1>Please sign in</h1>"), /Please sign in/],
  ])("that is answered with %s stops the run at its first trial", async (_what, answer, words) => {
    const server = useServer(await serve((_request, response) => answer(response)));
    const { entry, warnings } = await runHere({ ...options, models: ["openai:typo"] });
    expect(entry).toMatchObject({ failure_counts: { ADAPTER_ERROR: 1 }, unfinished: 8 });
    expect([server.requests.length, warnings]).toEqual([1, [expect.stringMatching(words)]]);
  });

  it("that appears in mid-run stops it after three trials, none of which is scored", async () => {
    const server = useServer(
      await scriptedModel(
        (_request, response) => server.requests.length > 1 && refuse(response, 400, "Closed"),
      ),
    );
    const { entry } = await runHere({ ...options, models: ["openai:m"] });
    expect(entry).toMatchObject({ failure_counts: { ADAPTER_ERROR: 3 }, unfinished: 5 });
    expect(entry.metrics.pass_rate).toMatchObject({ value: 1, n: 1 });
  });

  it("in the effort stops the run, though no call is made", async () => {
    useServer(await scriptedModel());
    const { entry, warnings } = await runHere({ ...options, models: ["anthropic:m"], effort: "minimal" });
    expect([entry.unfinished, warnings]).toEqual([9, [expect.stringContaining("--effort minimal")]]);
  });

  it("is none if the client mends its request", async () => {
    const server = await scriptedModel(({ body }, response) => body.beta && refuse(response, 400, "No beta"));
    const { ask, session, gateway } = await gatewayTo(server);
    await ask("/responses", { beta: true });
    await ask("/responses");
    expect([await session.close(), gateway.stopReason()]).toEqual([null, null]);
  });

  it.each([
    [true, null],
    [false, expect.objectContaining({ kind: "fault" })],
  ])("is told from a delivery's bad request by a control call (answered: %s)", async (isAnswered, end) => {
    const server = await scriptedModel(
      ({ body }, response) => (body.bad || !isAnswered) && refuse(response, 400, "No"),
    );
    const { ask, session } = await gatewayTo(server, { fixed: true });
    await ask("/responses", { bad: true });
    expect(await session.close()).toEqual(end);
  });
});

it("leaves a crash with no answered call unscored, and scores one after an overlong request", async () => {
  useServer(await serve((_request, response) => refuse(response, 400, "prompt is too long")));
  const call = `curl -s "$OPENAI_BASE_URL/responses" -d '{"model": "m"}'`;
  const sources = [task({ "tests/test.sh": rewardIf("[ -f done ]"), "solution/solve.sh": "touch done" })];
  const { trials } = await runHere({
    sources,
    agents: ["cmd:exit 3", `cmd:${call}; exit 3`],
    models: ["openai:m"],
  });
  expect(trials.map(({ tag }) => tag)).toEqual(["ADAPTER_ERROR", "TESTS_FAILED"]);
});

it.each([
  ["that its client provoked", ({ url }) => url.endsWith("/embeddings"), undefined],
  ["that every call now gets", () => true, "fault"],
])("tells a 403 %s by a control call", async (_what, isDenied, kind) => {
  const server = await serve((request, response) =>
    server.requests.length > 1 && isDenied(request)
      ? refuse(response, 403, "No")
      : replyWith(request, response, "OK"),
  );
  const { ask, session } = await gatewayTo(server);
  await ask("/chat/completions");
  await ask("/embeddings");
  expect((await session.close())?.kind).toBe(kind);
});

it("does not take a client's own words, quoted back, for an empty account", async () => {
  const server = await scriptedModel(
    ({ body }, response) =>
      body.insufficient_quota && refuse(response, 400, "Unknown parameter: insufficient_quota"),
  );
  const { ask, session, gateway } = await gatewayTo(server);
  await ask("/responses");
  await ask("/responses", { insufficient_quota: 1 });
  expect([await session.close(), gateway.stopReason()]).toEqual([null, null]);
});

describe("an error inside a 200 stream", () => {
  it("is tried again if the model had not begun, and the client sees none of it", async () => {
    const pass = useClock();
    const server = await scriptedModel((_request, response) => {
      if (server.requests.length > 1) return false;
      return response.writeHead(200, STREAM).end(failedWith("rate_limit_exceeded"), () => pass(1));
    });
    const { ask, session, calls } = await gatewayTo(server, { retries: 1 });
    expect(await ask("/responses", { stream: true })).not.toContain("response.failed");
    expect([await session.close(), calls.length]).toEqual([null, 1]);
  });

  it.each([
    ["insufficient_quota", "stop-run"],
    ["cyber_policy", undefined],
    ["context_length_exceeded", undefined],
    ["never_seen_before", "fault"],
  ])("with the code %s reaches the client as it came, and ends the session as %s", async (code, kind) => {
    const server = await serve((_request, response) => response.writeHead(200, STREAM).end(failedWith(code)));
    const { ask, session } = await gatewayTo(server);
    expect(await ask("/responses", { stream: true })).toBe(failedWith(code));
    expect((await session.close())?.kind).toBe(kind);
  });
});

describe("a rate limit that names no end", () => {
  /** Each refusal takes a minute. */
  async function limited(isRefused) {
    const pass = useClock();
    const server = await serve((request, response) => {
      if (!isRefused(request, server.requests.length)) return replyWith(request, response, "OK");
      pass(60);
      refuse(response, 429, "Langsamer", { "retry-after": "0" });
    });
    const { post, session, gateway } = await gatewayTo(server, { retries: 99, waitSec: 300 });
    const { status } = await post("/responses", { big: true });
    return [status, (await session.close())?.kind, gateway.stopReason()];
  }

  it("is waited out for minutes", async () => {
    expect(await limited((_request, count) => count <= 4)).toEqual([200, undefined, null]);
  });

  it("stops the run if waiting does not help, and the smallest request is refused too", async () => {
    expect(await limited(() => true)).toEqual([
      429,
      "stop-run",
      expect.stringMatching(/5 minutes.*Langsamer/),
    ]);
  });

  it("is the agent's doing if only its own request is refused", async () => {
    expect(await limited(({ body }) => body.big)).toEqual([429, "cap", null]);
  });
});

it("pauses for at least as long as it is asked to, and for a random time more", () => {
  expect([0, 1].map((random) => pauseSec(0, 60, random))).toEqual([60, 75]);
  expect([0, 3, 20].map((faults) => pauseSec(faults, undefined, 0))).toEqual([0.5, 4, 30]);
});

it("lets a client that hangs up during a wait ask again", async () => {
  const pass = useClock();
  const server = await scriptedModel(
    (_request, response) =>
      server.requests.length === 1 && refuse(response, 429, "Wait", { "retry-after": "60" }),
  );
  const { gateway } = await gatewayTo(server, { retries: 9 });
  const hangUp = new AbortController();
  const onWaiting = (isWaiting) => isWaiting && server.requests.length === 1 && hangUp.abort();
  const session = gateway.open({ model: GPT, onCall() {}, onWaiting });
  const { responses } = await session.hostUrls();
  const post = (signal) => fetch(`${responses}/responses`, { method: "POST", body: "{}", signal });
  await post(hangUp.signal).catch(() => {});
  await expect.poll(() => session.account().unanswered).toContain("HTTP 429");
  pass(90);
  expect((await post()).status).toBe(200);
  expect([await session.close(), session.account().unanswered]).toEqual([null, undefined]);
});

it.each([
  [10, 50, "openai:gpt-5.5: the provider was silent for 50 s"],
  [1800, 90, "openai:gpt-5.5: the provider was silent for 90 s"],
  [1800, 20, undefined],
])("after %i s of work, takes a call that is silent for %i s as %s", async (worked, silent, unanswered) => {
  const pass = useClock();
  const server = await serve(() => pass(silent));
  const { post, session, calls } = await gatewayTo(server);
  pass(worked);
  post("/responses").catch(() => {});
  await expect.poll(() => server.requests.length).toBe(1);
  expect(await session.close()).toBeNull();
  expect([session.account().unanswered, calls]).toMatchObject([unanswered, [{ cut: true }]]);
});
