import { describe, expect, it } from "vitest";
import { Budget } from "../../src/models/budget.ts";
import { Prices } from "../../src/models/prices.ts";
import { resume } from "../support/commands.ts";
import { rewardIf, steps, task } from "../support/files.ts";
import { gatewayTo, quiz, runHere, useServer } from "../support/gateway.ts";
import { replyWith, scriptedModel, serve } from "../support/scripted-model.ts";

/** Every call has 1,000 tokens of output and no other, so that it costs a thousandth of the price. */
const flatRate = (move = "All done.") =>
  serve((request, response) =>
    replyWith(request, response, move, { fresh: 0, cached: 0, written: 0, output: 1000 }),
  );
const costing = (usd, ...models) =>
  models.map((model) => `[prices."${model}"]\ninput = 0\noutput = ${usd * 1000}\n`).join("");
const spentBy = ({ entries }) => entries.reduce((sum, { cost_usd }) => sum + cost_usd, 0);

describe("--budget", () => {
  const models = ["openai:a", "openai:b"];
  const options = { benchmarks: [quiz(20)], models, toml: costing(0.004, ...models), budget: 0.05 };

  it("holds forty trials to one call for each parallel trial over it, and resume with more finishes them", async () => {
    const server = useServer(await flatRate());
    const { report, trials, warnings, given } = await runHere({ ...options, parallel: 4 });
    expect(spentBy(report)).toBeCloseTo(server.requests.length * 0.004, 9);
    expect(spentBy(report)).toBeGreaterThanOrEqual(0.05);
    expect(spentBy(report)).toBeLessThanOrEqual(0.05 + 4 * 0.004);
    expect(new Set(trials.map(({ status }) => status))).toEqual(new Set(["passed", "unfinished"]));
    expect(warnings).toEqual([expect.stringContaining("The budget of $0.05 is spent")]);

    const { benchmarks, out } = given;
    expect(spentBy(await resume(out, { benchmarks }, {}))).toBe(spentBy(report));
    const finished = await resume(out, { benchmarks, budget: 1 }, {});
    expect(finished.trials.map(({ status }) => status)).toEqual(Array(40).fill("passed"));
    expect(server.requests).toHaveLength(40);
  });

  it("finishes a paired sample of the tasks, which is not their first few and is the same every time", async () => {
    useServer(await flatRate());
    const sample = async () => {
      const { trials } = await runHere({ ...options, budget: 0.04, parallel: 1 });
      return models.map((model) =>
        trials.filter((trial) => trial.model === model && trial.status === "passed").map(({ task }) => task),
      );
    };
    const [a, b] = await sample();
    expect([a.length, b]).toEqual([5, a]);
    expect(a.toSorted()).not.toEqual(["q0", "q1", "q2", "q3", "q4"]);
    expect(await sample()).toEqual([a, b]);
  });

  it("counts replies that are paid for and cannot be used", async () => {
    const call = { id: "1", type: "function", function: { name: "bash", arguments: "{not json" } };
    const reply = {
      choices: [{ message: { role: "assistant", tool_calls: [call] } }],
      usage: { prompt_tokens: 0, completion_tokens: 1000 },
    };
    const server = useServer(await serve((_request, response) => response.end(JSON.stringify(reply))));
    const common = { sources: [task()], models: ["openai:a"], toml: costing(1, "openai:a") };
    expect((await runHere({ ...common, budget: 2.5 })).trial).toMatchObject({
      status: "unfinished",
      cost_usd: 3,
      turns: 3,
    });
    expect((await runHere({ ...common, trialBudget: 2.5 })).trial).toMatchObject({
      tag: "BUDGET_EXCEEDED",
      cost_usd: 3,
    });
    expect(server.requests).toHaveLength(6);
  });

  it("is refused on a model with no price, before any call", async () => {
    const server = useServer(await flatRate());
    await expect(runHere({ ...options, toml: "" })).rejects.toThrow(
      /--budget: openai:a has no known price.*\[prices."openai:a"\]/,
    );
    await expect(runHere({ ...options, judges: ["openai:c"] })).rejects.toThrow(
      "openai:c has no known price",
    );
    expect(server.requests).toEqual([]);
  });

  it("is not passed by a burst of calls, nor by calls to a model with no price", async () => {
    const server = await flatRate();
    const prices = new Prices({ "openai:gpt-5.5": { input: 0, output: 1000 } });
    const { post, session } = await gatewayTo(server, { prices, budget: new Budget(2.5) });
    await Promise.all(
      Array.from({ length: 30 }, (_, index) => post("/responses", index % 2 ? { model: "unlisted" } : {})),
    );
    expect(server.requests).toHaveLength(3);
    expect((await session.close()).kind).toBe("stop-run");
  });

  it("stops where a provider reports no usage, since it could not be kept", async () => {
    const { post, session } = await gatewayTo(await serve((_request, response) => response.end("{}")), {
      budget: new Budget(1),
    });
    await post("/responses");
    expect(await session.close()).toMatchObject({
      kind: "stop-run",
      message: expect.stringContaining("does not report its usage"),
    });
  });
});

describe("a trial's own caps", () => {
  const twoSteps = () => steps([{ test: rewardIf("[ -f work ]") }, { test: rewardIf("false") }]);
  const common = { models: ["openai:a"], toml: costing(1, "openai:a") };

  it("give each step --max-turns calls, and what it left is graded", async () => {
    useServer(await flatRate({ command: "touch work" }));
    const { trial } = await runHere({ ...common, sources: [twoSteps()], maxTurns: 2 });
    expect(trial).toMatchObject({ turns: 4, steps: [{ status: "passed" }, { tag: "BUDGET_EXCEEDED" }] });
    expect(trial.detail.cause).toBe("It used up its 2 model calls.");
  });

  it("share --trial-budget between the steps, and do not stop the run", async () => {
    useServer(await flatRate({ command: "touch work" }));
    const { trials } = await runHere({
      ...common,
      sources: [twoSteps()],
      trialBudget: 3,
      attempts: 2,
      parallel: 1,
    });
    expect(trials).toMatchObject(Array(2).fill({ cost_usd: 3, tag: "BUDGET_EXCEEDED" }));
  });
});

describe("a model that is not listed", () => {
  const mostlyCached = () =>
    serve((request, response) =>
      replyWith(request, response, "done", { fresh: 200_000, cached: 800_000, written: 0, output: 0 }),
    );
  const priced = (toml) => runHere({ benchmarks: [quiz(1)], models: ["openai:own"], toml });

  it("has its cache hits priced at their own rate, with a warning where none is given", async () => {
    useServer(await mostlyCached());
    const price = '[prices."openai:own"]\ninput = 10\noutput = 10\n';
    expect(await priced(`${price}cached = 1`)).toMatchObject({ trial: { cost_usd: 2.8 }, warnings: [] });
    expect(await priced(price)).toMatchObject({
      trial: { cost_usd: 10 },
      warnings: [expect.stringContaining('Add "cached"')],
    });
  });

  it("costs an unknown sum, and never nothing", async () => {
    useServer(await mostlyCached());
    const { trial, entry } = await priced("");
    expect([trial.cost_usd, entry.cost_usd, entry.metrics.cost.value, trial.usage.cached_tokens]).toEqual([
      null,
      null,
      null,
      800_000,
    ]);
  });
});

it("counts a judge's spend apart from the agent's", async () => {
  useServer(await scriptedModel());
  const toml = `${costing(0, "openai:a")}${costing(1, "openai:j")}`;
  const { entry, trial } = await runHere({
    sources: [task()],
    models: ["openai:a"],
    judges: ["openai:j"],
    toml,
  });
  expect([entry.cost_usd, trial.turns]).toEqual([0, 1]);
  expect(entry.judge_cost_usd).toBeGreaterThan(0);
});
