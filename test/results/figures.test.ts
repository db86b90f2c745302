import { describe, expect, it } from "vitest";
import { failedPartFlags } from "../../src/benchmarks/shared/patches/failed-parts.ts";
import { compare, defineAgent, report } from "../../src/index.ts";
import { byTest } from "../../src/lib/parse/test-reports/results.ts";
import { matchesAny } from "../../src/lib/text/glob.ts";
import { Prices } from "../../src/models/prices.ts";
import { NO_TOKENS, NO_USAGE } from "../../src/models/usage.ts";
import { job } from "../audits/jobs.ts";
import { quiz, runHere, useServer } from "../support/gateway.ts";
import { replyWith, serve } from "../support/scripted-model.ts";
import { table } from "../support/tables.ts";

const OUTSIDE = { outside: true };
const read = (lines) => report([table(lines)], { benchmark: "harbor" });

it("weighs each task the same, however often it was run", async () => {
  const rows = [...Array(9).fill("easy,a,1,1"), "b,a,0,5", "c,a,0,5", "d,a,0,5"];
  const { metrics } = (await read(["task,agent,score,cost", ...rows])).entries[0];
  expect([metrics.pass_rate.value, metrics.mean_score.value, metrics.cost.value]).toEqual([0.25, 0.25, 4]);
});

describe("a cost of 1,400", () => {
  const costOf = async (...rows) => (await read(["task,agent,score,cost", ...rows])).trials[0].cost_usd;

  it.each([
    ["12.50", 1400],
    ['"2,100,000"', 1400],
    ['"12,5"', 1.4],
  ])("beside %s is %d", async (other, cost) => {
    expect(await costOf('t1,a,1,"1,400"', `t2,a,1,${other}`)).toBe(cost);
  });

  it("is refused, with its line and both readings, where nothing tells", async () => {
    await expect(costOf('t1,a,1,"1,400"', "t2,a,1,900")).rejects.toThrow(/:2: .*1400 or 1\.4/);
  });
});

it("compares a metric in its declared direction, and calls none better without one", async () => {
  const mean = (trials) => ({
    value: Number(trials[0].steps[0].message.slice(5)),
    ci: null,
    n: 1,
    excluded: 0,
  });
  const benchmark = {
    ...quiz(8),
    metrics: (trials) => ({ delay: mean(trials), cost_saved: mean(trials), cost_of_words: mean(trials) }),
    metricInfo: {
      delay: { unit: "number", better: "lower" },
      cost_saved: { unit: "number", better: "higher" },
      cost_of_words: { unit: "number" },
    },
  };
  const says = (name, figure) => ({
    ...OUTSIDE,
    name,
    fingerprint: name,
    work: async () => ({ message: `done ${figure}` }),
  });
  const benchmarks = [benchmark];
  const { given } = await runHere({ benchmarks, agents: [says("low", 1), says("high", 9)].map(defineAgent) });
  const { comparisons } = await compare([given.out], {
    benchmarks,
    baseline: "low",
    metrics: Object.keys(benchmark.metricInfo),
  });
  expect(comparisons.map(({ verdict }) => verdict)).toEqual(["worse", "better", "higher"]);
});

it("gives the run's judges to a scorer of any benchmark", async () => {
  useServer(
    await serve((request, response) =>
      replyWith(request, response, '{"good": true, "ending": "done", "reason": "x"}'),
    ),
  );
  const reply = async (evidence) => {
    const votes = await evidence.panel({ system: "Is it good?", prompt: "done" }, ({ good }) => good);
    return { status: "passed", score: 1, detail: { votes } };
  };
  const agents = [defineAgent({ ...OUTSIDE, name: "quiet", work: async () => ({ message: "done" }) })];
  const { trial } = await runHere({
    benchmarks: [{ ...quiz(1), scorers: { reply } }],
    agents,
    judges: ["openai:judge"],
  });
  expect(trial.detail.votes).toEqual([{ judge: "openai:judge", value: true }]);
});

it("counts a Harbor job's reward only where it is valid", async () => {
  const ending = (exception_type, reward_valid) => ({
    reward: 0,
    result: { reward_valid, exception_info: { exception_type, exception_message: "why" } },
  });
  const { trials } = await report([
    job([ending("NetworkConnectionError", false), ending("ContextWindowExceededError", true)]),
  ]);
  expect(trials.map(({ status }) => status)).toEqual(["error", "failed"]);
});

it("passes a test only if all of its parts pass", () => {
  const parts = ["t::a (i=1)", "TestB/empty", "c > nested", "t::dd"].map((id) => [id, "failed"]);
  const wholes = ["t::a", "TestB", "c", "t::d"];
  const results = byTest([...parts, ...wholes.map((id) => [id, "passed"])]);
  expect(wholes.map((id) => results.get(id))).toEqual(["failed", "failed", "failed", "passed"]);
  expect(failedPartFlags("SUBFAILED(i=1) t.py::a - assert\nPASSED t.py::a", ["t.py::a"])).toHaveLength(1);
  expect(failedPartFlags("SUBFAILED(i=1) t.py::b - assert\nPASSED t.py::a", ["t.py::a"])).toEqual([]);
});

it.each([
  ["src/*.py", ["src/a.py"], ["src/tests/a.py", "a.py"]],
  ["src/**/*.py", ["src/a.py", "src/deep/er/a.py"], ["src/a.pyc"]],
  ["./{src,lib}", ["src/a", "lib/deep/b"], ["src2/a"]],
])("reads the glob %s as a shell does", (glob, inside, outside) => {
  expect([...inside, ...outside].filter((path) => matchesAny([glob], path))).toEqual(inside);
});

it("prices a model that the price library lacks, with its rate for a long context", async () => {
  const costOf = async (input) => {
    const usage = { ...NO_USAGE, passes: [{ tokens: { ...NO_TOKENS, input } }] };
    return (await new Prices().billFor({ provider: "openai", name: "gpt-6.3-astra" }, usage)).usd;
  };
  expect([await costOf(100_000), await costOf(1_000_000)]).toEqual([expect.closeTo(0.8), expect.closeTo(16)]);
});
