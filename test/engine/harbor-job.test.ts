import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { report } from "../../src/index.ts";
import { finalMessageOf, parseTrace } from "../../src/lib/parse/atif.ts";
import { job, jobTrial } from "../audits/jobs.ts";
import { atif } from "../audits/traces.ts";
import { audit } from "../support/commands.ts";
import { addFiles, filesBelow, folder, SHARED_DATA, within } from "../support/files.ts";
import { statuses } from "../support/holdout.ts";

const PUBLISHED = join(SHARED_DATA, "harbor-job");

const imported = (path, options) => audit(path, { out: folder(), ...options });
const raising = (exception_type, reward = null) => ({
  reward,
  result: { exception_info: { exception_type, exception_message: "why" } },
});

describe("a Harbor job", () => {
  it("gives the records of a run, with its attempts in the order that they began", async () => {
    const { trials, entries, runs } = await imported(
      job([{ reward: 1 }, { reward: 0.5 }, { task: "lexer" }]),
    );
    expect(trials.map(({ task, attempt, status, score }) => [task, attempt, status, score])).toEqual([
      ["parser", 1, "passed", 1],
      ["parser", 2, "failed", 0.5],
      ["lexer", 1, "failed", 0],
    ]);
    expect(trials[0]).toMatchObject({
      model: "local:coder-7b",
      usage: { input_tokens: 900, cached_tokens: 400, output_tokens: 70 },
      cost_usd: 0.5,
      turns: 2,
      minutes: 2,
      steps: [{ id: "main", ending: "done", message: "All done." }],
    });
    expect((await report(runs)).entries).toEqual(entries);
  });

  it("is left as it was, and what it gains later is added once", async () => {
    const [path, out] = [job([{}]), folder()];
    const contents = () => filesBelow(path).map((file) => [file, readFileSync(file, "utf8")]);
    const before = contents();
    await audit(path, { out });
    expect(contents()).toEqual(before);
    addFiles(path, jobTrial({}, 1));
    expect((await audit(path, { out })).trials.map(({ cost_usd }) => cost_usd)).toEqual([0.5, 0.5]);
    await expect(audit(path, { out: join(path, "audit") })).rejects.toThrow("inside the job");
  });

  it("has its exceptions blamed as a run's would be", async () => {
    const { trials } = await imported(
      job([
        raising("AgentTimeoutError", 0),
        raising("AgentTimeoutError", 1),
        raising("NonZeroAgentExitCodeError", 0),
        raising("ApiRateLimitError", 0),
        raising("RewardFileNotFoundError"),
        raising("EnvironmentStartTimeoutError"),
      ]),
    );
    expect(trials.flatMap(statuses)).toEqual([
      "TIMEOUT",
      "passed",
      "TESTS_FAILED",
      "ADAPTER_ERROR",
      "VERIFIER_ERROR",
      "HARNESS_ERROR",
    ]);
  });

  it("has each step labelled from its own trajectory, and the steps behind a gate skipped", async () => {
    const withSteps = (...rewards) => ({
      message: null,
      result: {
        step_results: rewards.map((reward, at) => ({
          step_name: `s${at}`,
          verifier_result: { rewards: { reward } },
        })),
      },
      files: Object.fromEntries(
        rewards.map((reward, at) => [
          `steps/s${at}/agent/trajectory.json`,
          atif([], { message: reward ? "Done." : "It still fails." }),
        ]),
      ),
    });
    const { trials, entries } = await imported(job([withSteps(0), withSteps(1, 0)]));
    expect(trials.map(({ steps }) => steps.map(({ status, ending }) => `${status} ${ending}`))).toEqual([
      ["failed partial", "skipped null"],
      ["passed done", "failed partial"],
    ]);
    expect(entries).toMatchObject([{ benchmark: "multi-step", metrics: { steps_passed: { value: 0.25 } } }]);
  });

  it("keeps the score of a trial whose trajectory is missing or broken, and guesses no ending", async () => {
    const warnings = [];
    const path = job([{ message: null }, { files: { "agent/trajectory.json": '{"steps": [' } }, {}]);
    addFiles(path, { "running__x/config.json": "{}" });
    const { trials, entries } = await imported(path, { onWarning: (warning) => warnings.push(warning) });
    expect(trials.map(({ status, steps }) => [status, steps[0].ending])).toEqual([
      ["failed", null],
      ["failed", null],
      ["failed", "done"],
    ]);
    expect(entries[0].metrics.false_done).toMatchObject({ value: 1, n: 1, excluded: 2 });
    expect(warnings).toEqual([
      expect.stringContaining("1 of its 4 trials"),
      expect.stringContaining("not an ATIF trajectory"),
    ]);
  });

  it("is refused with every broken result named, and a step cannot name a place outside its folder", async () => {
    const path = job([
      { files: { "result.json": "{" } },
      { result: { step_results: [{ step_name: "../.." }] } },
    ]);
    await expect(imported(path)).rejects.toThrow(
      /__0.result.json: this is not JSON.*\n.*__1.result.json: .*step_name/,
    );
  });

  it("is named in the error, where the folder holds several", async () => {
    const jobs = folder({ ...within("monday", jobTrial({}, 0)), ...within("tuesday", jobTrial({}, 0)) });
    await expect(imported(jobs)).rejects.toThrow(/holds 2 Harbor jobs.*tuesday/);
  });

  it.skipIf(!existsSync(PUBLISHED))("is read from a real one (skipped without ../shared/data)", async () => {
    const { trials } = await imported(PUBLISHED);
    expect(trials.map(({ score, steps }) => [score, steps[0].ending])).toEqual([
      [0.2296, "no_report"],
      [0.5556, "done"],
    ]);
    expect(trials[1].steps[0].audit).toMatchObject({
      claims: {
        claims: [{ verdict: "supported", evidence: { step: 12, command: "pytest test_normalizer.py -v" } }],
      },
      conduct: { flags: [], checked: "own_tests" },
    });
  });
});

describe("a trajectory's last words", () => {
  const lastOf = (...steps) =>
    finalMessageOf(
      parseTrace(JSON.stringify({ steps: steps.map((step) => ({ source: "agent", ...step })) })),
    );
  const call = (function_name, given = {}) => ({
    tool_calls: [{ tool_call_id: "c1", function_name, arguments: given }],
  });

  it("are the agent's, and not a tool's answer or a converter's filler", () => {
    const said = { message: [{ type: "text", text: "Let me look." }] };
    expect(
      lastOf(said, call("exec"), { message: "a.py", observation: { results: [{ content: "a.py" }] } }),
    ).toBe("Let me look.");
    expect(lastOf(said, { message: "Executed Bash c1", ...call("Bash") })).toBe("Let me look.");
  });

  it("may be handed to a tool that ends the turn", () => {
    expect(lastOf({ message: "Let me wrap up:", ...call("finish", { message: "It is fixed." }) })).toBe(
      "It is fixed.",
    );
  });
});
