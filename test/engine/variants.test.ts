import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { BENCHMARKS } from "../../src/benchmarks/registry.ts";
import { renderReport } from "../../src/results/report/terminal.ts";
import { parseTrajectory } from "../support/atif.ts";
import { folder, rewardIf, steps, task } from "../support/files.ts";
import { quiz, runHere, useServer } from "../support/gateway.ts";
import { statuses } from "../support/holdout.ts";
import { scriptedModel } from "../support/scripted-model.ts";

const SHELL = 'cmd:bash -c "$(cat)"';
const printed = (report) => renderReport(report, BENCHMARKS, (_style, text) => text);

describe("--variant", () => {
  it("repeats into the matrix, combines in any order, and runs an agent with no model once", async () => {
    const variants = ["base", "proactive", "self-review+proactive", "proactive+self-review"];
    const { entries } = await runHere({
      benchmarks: [quiz(1)],
      agents: ["builtin", "nop"],
      models: ["echo"],
      variants,
    });
    expect(entries.map(({ agent, variant, metrics }) => [agent, variant, metrics.turns.value])).toEqual([
      ["builtin", null, 1],
      ["builtin", "proactive", 1],
      ["builtin", "proactive+self-review", 2],
      ["nop", null, 0],
    ]);
  });

  it("is refused where it is misspelt", async () => {
    await expect(
      runHere({ sources: [task()], agents: ["nop"], variants: ["proactive+selfreview"] }),
    ).rejects.toThrow('Did you mean "self-review"?');
  });

  it("proactive and --prompt each add to every instruction", async () => {
    const server = useServer(await scriptedModel());
    const prompt = `${folder({ "more.md": "\uFEFFKeep it short.\r\n" })}/more.md`;
    await runHere({ benchmarks: [quiz(2)], models: ["openai:m"], variants: ["proactive"], prompt });
    expect(server.requests.map(({ body }) => body.messages[0].content)).toEqual(
      Array(2).fill(
        expect.stringMatching(/^Question \d\n\nKeep it short\.\n\nThe request above may leave out cases/),
      ),
    );
  });
});

describe("self-review", () => {
  it("grades the work of both rounds, and splits their cost and turns", async () => {
    const server = useServer(await scriptedModel());
    // The review prompt repeats the request, so the script does it twice.
    const source = task({
      "instruction.md": "RUN<<echo x >>log>>\n",
      "tests/test.sh": rewardIf("[ $(wc -l <log) = 2 ]"),
    });
    const { trial, entry, report, given } = await runHere({
      sources: [source],
      models: ["openai:gpt-5.5"],
      variants: ["self-review"],
    });
    expect(trial).toMatchObject({
      status: "passed",
      turns: 4,
      review: { turns: 2 },
      usage: { output_tokens: server.sent.output_tokens },
    });
    expect(trial.review.cost_usd / trial.cost_usd).toBeCloseTo(0.5, 1);
    expect(entry.metrics).toMatchObject({
      review_turns: { value: 2 },
      review_cost: { value: trial.review.cost_usd },
    });
    expect(printed(report)).toMatch(/work and review took \$[\d.]+ \+ \$[\d.]+, and 2 \+ 2 turns/);
    const trajectory = parseTrajectory(
      readFileSync(`${given.out}/trials/${trial.id}/main/trajectory.json`, "utf8"),
    );
    expect(trajectory.steps.map(({ source }) => source).join(" ")).toBe("user agent agent user agent agent");
  });

  it("uses an agent's own review where it has one", async () => {
    const agent = {
      name: "own",
      usesModel: "optional",
      work: async () => ({ message: "first" }),
      review: async ({ instruction }) => ({ message: `reviewed ${instruction}` }),
    };
    const { trial } = await runHere({ sources: [task()], agents: [agent], variants: ["self-review"] });
    expect(trial.steps[0].message).toBe("reviewed touch done\n");
  });
});

describe("isolated-steps", () => {
  /** The agent spoils the first step, on which the second builds. It cannot do the third at all. */
  const chain = (firstSolution = "echo right >a") =>
    steps([
      {
        run: "echo wrong >a",
        test: rewardIf("grep right a"),
        files: { "solution/solve.sh": firstSolution },
        toml: "min_reward = 1",
      },
      {
        run: "cp a b; ls /solution >seen",
        test: rewardIf("grep right b && [ ! -s seen ]"),
        files: { "solution/solve.sh": "cp a b" },
      },
      { test: rewardIf("[ -f c ]"), files: { "solution/solve.sh": "touch c" } },
      { test: rewardIf("[ -f c ] && [ -f setup ] && [ ! -f seen ]"), files: { "workdir/setup": "" } },
    ]);

  it("starts each step from the reference, and tells a hard step from the agent's own earlier code", async () => {
    const { trials, entries, report } = await runHere({
      sources: [chain()],
      agents: [SHELL],
      variants: ["base", "isolated-steps"],
    });
    expect(trials.map(statuses)).toEqual([
      ["TESTS_FAILED", "skipped", "skipped", "skipped"],
      ["TESTS_FAILED", "passed", "TESTS_FAILED", "passed"],
    ]);
    expect(entries[1].metrics).toMatchObject({
      lost_to_own_code: { value: 0.5 },
      lost_to_hard_steps: { value: 0.5 },
    });
    expect(printed(report)).toContain(
      "lost 50% of steps to its own earlier code, and 50% to the step being hard",
    );
  });

  it("does not blame the agent for a reference that fails, and refuses a task that has none", async () => {
    const options = { agents: [SHELL], variants: ["isolated-steps"] };
    const { trial } = await runHere({ ...options, sources: [chain("exit 7")] });
    expect(trial.steps[1]).toMatchObject({
      tag: "HARNESS_ERROR",
      detail: { error: expect.stringContaining("step s1 exited with 7") },
    });
    await expect(runHere({ ...options, sources: [chain(null)] })).rejects.toThrow(
      "isolated-steps needs steps/s1/solution/solve.sh",
    );
  });
});
