import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { multiStep } from "../../src/benchmarks/multi-step/index.ts";
import { prepare } from "../../src/engine/plan/prepare.ts";
import { run } from "../../src/index.ts";
import { context } from "../support/commands.ts";
import { folder, steps } from "../support/files.ts";
import { foresightRow, jsonl, repository } from "../support/patch-datasets.ts";

describe("Foresight-SWE's preset", () => {
  const source = jsonl([foresightRow(repository(), "image")]);
  async function plan(agents, models, flags = {}) {
    const options = {
      sources: [source],
      agents,
      models,
      preset: "paper",
      engine: "temporal",
      out: join(folder(), "run"),
    };
    const { trials } = await prepare({ ...options, ...flags }, { ...context, onMissing: () => {} });
    return trials.map(({ plan, maxTurns, trialBudget }) => ({
      settings: [plan.effort, maxTurns, trialBudget],
      terms: plan.terms,
      said: plan.preset.differences.join("\n"),
    }));
  }

  it("gives each model of one run its own settings, under the same terms", async () => {
    const [opus, sol] = await plan(
      ["claude-code", "codex"],
      ["anthropic:claude-opus-5", "openai:gpt-5.6-sol"],
    );
    expect(opus.settings).toEqual(["high", 250, undefined]);
    expect(sol.settings).toEqual(["high", undefined, undefined]);
    expect(opus.terms).toEqual(sol.terms);
    expect(opus.said + sol.said).not.toMatch(/No published|--/);
    expect(opus.said).toContain("the image's own helpers");
  });

  it("applies a published budget where the model has a price, and names it where it has none", async () => {
    const [priced, unpriced] = await plan(
      ["mini-swe-agent"],
      ["deepseek:deepseek-v4-flash", "openai:our-qwen38-flash-next"],
    );
    expect(priced.settings).toEqual(["high", 350, 7.2]);
    expect(unpriced.settings).toEqual(["xhigh", 250, undefined]);
    expect(unpriced.said).toContain("$3 a trial is not applied");
  });

  it("gives way to flags, and names them and a model that was not published", async () => {
    const [trial] = await plan(["claude-code"], ["anthropic:claude-opus-5-5"], {
      effort: "low",
      maxTurns: 250,
      trialBudget: undefined,
    });
    expect(trial.settings).toEqual(["low", 250, undefined]);
    expect(trial.said).toContain("--effort is low, where the published run had high.");
    expect(trial.said).toContain("No published settings are known for claude-opus-5-5.");
    expect(trial.said).not.toContain("--max-turns");
  });
});

describe("Multi-step SWE's preset", () => {
  it("gives the interval that was published for Grok 4.7, whose 4 solved runs were at 2 of 69 tasks", () => {
    const trials = Array.from({ length: 69 * 4 }, (_, index) => ({
      task: `t${index >> 2}`,
      status: [0, 1, 2, 4].includes(index) ? "passed" : "failed",
      steps: [],
    }));
    const percent = ({ solve_rate: { value, ci } }) =>
      [value, ...ci].map((share) => (100 * share).toFixed(1));
    expect(percent(multiStep.metrics(trials.map((trial) => ({ ...trial, preset: "paper" }))))).toEqual([
      "1.4",
      "0.0",
      "4.0",
    ]);
    expect(multiStep.metrics(trials).solve_rate.ci[0]).toBeGreaterThan(0);
  });

  it("reaches the report of a run, with the highest effort", async () => {
    const { entries } = await run({
      sources: [steps([{}])],
      agents: ["cmd:true"],
      preset: "paper",
      attempts: 1,
      sandbox: "host",
      out: join(folder(), "run"),
    });
    expect(entries[0]).toMatchObject({
      effort: "max",
      notes: [expect.stringContaining("the paper's bootstrap")],
    });
  });
});
