import { describe, expect, it } from "vitest";
import {
  defineAgent,
  defineBenchmark,
  defineSandbox,
  defineVariant,
  loadTasks,
  report,
  run,
  SandboxUnavailable,
} from "../../src/index.ts";
import { folderSource } from "../../src/results/viewer/folder-source.ts";
import { SANDBOXES } from "../../src/sandboxes/registry.ts";
import { context } from "../support/commands.ts";
import { folder, NO_SOLUTION, rewardIf, task } from "../support/files.ts";

const shell = defineAgent({
  name: "shell",
  async work(turn) {
    await turn.run({ script: turn.instruction });
    return { message: "Done." };
  },
});

const runOn = (source, options) =>
  run({ sources: [source], agents: [shell], sandbox: "host", out: `${folder()}/run`, ...options });

describe("a benchmark of one's own", () => {
  const words = defineBenchmark({
    name: "words",
    summary: "Counts the words of the final message",
    recognises: async () => true,
    load: async (path) =>
      (await loadTasks([path])).map((each) => ({
        ...each,
        benchmark: "words",
        steps: each.steps.map((step) => ({
          ...step,
          checks: [{ id: "reply", visibility: "held-out", probe: null, scorer: "count" }],
        })),
      })),
    scorers: {
      count: async (evidence) => ({
        status: "passed",
        score: 1,
        detail: { words: (await evidence.message()).split(" ").length },
      }),
    },
    columns: ["wordiness"],
    metrics: (trials) => ({
      wordiness: { value: trials[0].detail.words, ci: null, n: trials.length, excluded: 0 },
    }),
    metricInfo: { wordiness: { unit: "number", better: "lower", description: "Words in the reply." } },
  });

  it("keeps a metric of its own that has a common metric's name", async () => {
    const own = { ...words, metrics: () => ({ mean_score: { value: 0.25, ci: null, n: 1, excluded: 0 } }) };
    expect((await runOn(task(), { benchmarks: [own] })).entries[0].metrics.mean_score.value).toBe(0.25);
  });

  it("brings its metric to the report and the pages, with its unit, direction and description", async () => {
    const { runs } = await runOn(task(), { benchmarks: [words] });
    const stored = await report(runs, { benchmarks: [words] });
    const [board] = await folderSource(stored, { ...context, benchmarks: [words] }).boards();
    expect(board.columns).toEqual(["wordiness"]);
    expect(board.entries[0]).toMatchObject({
      metrics: { wordiness: { value: 1 } },
      units: { wordiness: "number" },
      better: { wordiness: "lower" },
      descriptions: { wordiness: "Words in the reply.", pass_rate: expect.stringContaining("passed") },
    });
  });
});

describe("a variant of one's own", () => {
  const source = () => task({ "tests/test.sh": rewardIf("[ -f done ] && [ -f also ]"), ...NO_SOLUTION });
  const adding = (name) =>
    defineVariant({
      name: "also",
      summary: "Asks for one more file",
      fingerprint: name,
      editInstruction: (instruction) => `${instruction}\ntouch ${name}`,
    });

  it("runs beside the plain task", async () => {
    const { trials } = await runOn(source(), { variants: ["base", adding("also")] });
    expect(trials.map(({ variant, status }) => [variant, status])).toEqual([
      [null, "failed"],
      ["also", "passed"],
    ]);
  });

  it("is run again once its fingerprint changes", async () => {
    const [path, out] = [source(), `${folder()}/run`];
    const statusWith = async (name) =>
      (await runOn(path, { out, variants: [adding(name)] })).trials[0].status;
    expect([await statusWith("other"), await statusWith("also")]).toEqual(["failed", "passed"]);
  });
});

describe("a sandbox of one's own", () => {
  /** The host's folders stand in for a remote machine. */
  function remote(started, preflight) {
    return defineSandbox({
      name: "remote",
      async open(options) {
        const host = await SANDBOXES.find(({ name }) => name === "host").open(options);
        return {
          preflight,
          async prepare(environment) {
            const base = await host.prepare(environment);
            return { ...base, start: (how) => base.start(how).finally(() => started.push(how)) };
          },
        };
      },
    });
  }

  it("runs the agent and the verifier, and is recorded by its name", async () => {
    const started = [];
    const { trials } = await runOn(task(), { sandbox: remote(started) });
    expect(trials).toMatchObject([{ status: "passed", sandbox: "remote" }]);
    expect(started).toHaveLength(1);
  });

  it("can refuse a task before anything starts", async () => {
    const started = [];
    const preflight = async () => ({ refusals: ["it has no disk. Use docker."], warnings: [] });
    await expect(runOn(task(), { sandbox: remote(started, preflight) })).rejects.toThrow("it has no disk");
    expect(started).toEqual([]);
  });

  it("says why it is unavailable", async () => {
    const open = async () => {
      throw new SandboxUnavailable("no cluster answers.");
    };
    await expect(runOn(task(), { sandbox: defineSandbox({ name: "remote", open }) })).rejects.toThrow(
      /remote.*no cluster answers/s,
    );
  });
});

it("takes no key of a verifier's for a fact of the engine's", async () => {
  const reward = '{"reward": 0, "agent_timed_out": true, "judge_usage": {"cost_usd": 9}}';
  const source = task({
    "tests/test.sh": `echo '${reward}' >/logs/verifier/reward.json`,
    ...NO_SOLUTION,
  });
  const { entries, trials } = await runOn(source);
  expect(trials[0].detail.judge_usage).toEqual({ cost_usd: 9 });
  expect([trials[0].facts.judge_usage, trials[0].steps[0].facts, entries[0].judge_cost_usd]).toEqual([
    undefined,
    {},
    0,
  ]);
});
