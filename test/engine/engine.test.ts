import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { defineAgent, defineBenchmark, loadTasks, report, run as runApi } from "../../src/index.ts";
import {
  filesContaining,
  folder,
  NO_SOLUTION,
  rewardIf,
  steps,
  task,
  taskFiles,
  within,
} from "../support/files.ts";
import { SHELL_AGENT, statuses } from "../support/holdout.ts";

const [, shell] = SHELL_AGENT;
const reward = (text, file = "reward.txt") => `echo '${text}' >/logs/verifier/${file}`;

async function run(source, options = {}) {
  const out = options.out ?? join(folder(), "run");
  const result = await runApi({ sources: [source], agents: [shell], sandbox: "host", out, ...options });
  return { ...result, out, trial: result.trials[0], metrics: result.entries[0].metrics };
}

describe.concurrent("a reward", () => {
  it.each([
    [reward("0.5"), "failed", 0.5],
    [`${reward("1")}; exit 9`, "passed", 1],
    [reward("1.0e0"), "passed", 1],
    [reward("2.5"), "error", null],
    [reward("-1"), "error", null],
    [`${reward("1")}; ${reward('{"reward": 0}', "reward.json")}`, "failed", 0],
    [reward('{"reward": true}', "reward.json"), "error", null],
    [reward('{"accuracy": 1, "style": 1}', "reward.json"), "passed", 1],
    [reward('{"accuracy": 1, "style": 0.5}', "reward.json"), "failed", 0.75],
    [reward('{"accuracy": 1, "lines": 40}', "reward.json"), "error", null],
    [reward(""), "error", null],
    [reward("nan"), "error", null],
    [reward("0x1"), "error", null],
    [`${reward("1")}; ${reward("{", "reward.json")}`, "error", null],
    [reward('{"reward": "1"}', "reward.json"), "error", null],
    ["echo 1 >one; ln -s /app/one /logs/verifier/reward.txt", "error", null],
    ["mkfifo /logs/verifier/reward.txt", "error", null],
  ])("from `%s` is %s", async (test, status, score) => {
    expect((await run(task({ "tests/test.sh": test, ...NO_SOLUTION }))).trial).toMatchObject({
      status,
      score,
    });
  });

  it.each([
    [reward("100"), "passed", 1],
    [reward("40"), "failed", 0.4],
    [reward('{"reward": true}', "reward.json"), "passed", 1],
    [reward("101"), "error", null],
  ])("from `%s` is %s where reward_max is 100", async (test, status, score) => {
    const files = { "task.toml": "metadata.holdout.reward_max = 100", "tests/test.sh": test, ...NO_SOLUTION };
    expect((await run(task(files))).trial).toMatchObject({ status, score });
  });

  it("keeps its other keys in the detail, numbers or not", async () => {
    const test = reward(
      '{"reward": 1, "speedup": 2.5, "note": "NaN here", "none": null, "ratio": NaN, "deep": {"a": [1]}}',
      "reward.json",
    );
    const detail = { speedup: 2.5, note: "NaN here", none: null, ratio: null, deep: { a: [1] } };
    expect((await run(task({ "tests/test.sh": test }))).trial).toMatchObject({ status: "passed", detail });
    expect((await run(steps([{ test }, {}]))).trial).toMatchObject({
      steps: [{ detail }, {}],
      detail: { steps: { s1: detail } },
    });
  });
});

describe.concurrent("whose fault it was", () => {
  it.each(["shared", "separate"])(
    "is the agent's if a %s verifier works on the untouched task",
    async (mode) => {
      const toml = `artifacts = ["/app"]\n[verifier]\nenvironment_mode = "${mode}"\ntimeout_sec = 2`;
      const hangs = task({
        ...NO_SOLUTION,
        "task.toml": toml,
        "tests/test.sh": `[ -f done ] && ${reward(1)} && sleep 30; ${reward(0)}`,
      });
      expect((await run(hangs)).trial).toMatchObject({ status: "failed", score: 0, tag: "BROKE_VERIFIER" });
    },
  );

  it("is the task's if it does not, and later steps run either way", async () => {
    const { trial, metrics } = await run(steps([{ test: "true", toml: "min_reward = 1" }, {}]));
    expect(trial).toMatchObject({
      status: "error",
      score: null,
      tag: "VERIFIER_ERROR",
      detail: { error: expect.stringContaining("reward.txt") },
    });
    expect(statuses(trial)).toEqual(["VERIFIER_ERROR", "passed"]);
    expect(metrics.solve_rate).toEqual({ value: null, ci: null, n: 0, excluded: 1, range: [0, 1] });
  });

  it("is the agent's if one step failed, though another has an error", async () => {
    const { trial } = await run(steps([{ test: "true" }, { test: reward(0.4) }]));
    expect(trial).toMatchObject({ status: "failed", score: 0.4, tag: "TESTS_FAILED" });
  });

  it.each([
    [{ files: { "workdir/setup.sh": "echo no database; exit 4" } }, "setup.sh exited with 4. no database"],
    [
      { toml: 'healthcheck = { command = "false", interval_sec = 0, retries = 2 }' },
      '"false" failed 2 times',
    ],
  ])("is not the agent's if a step cannot be set up", async (broken, cause) => {
    const { trial, metrics } = await run(steps([{}, broken, {}]));
    expect(statuses(trial)).toEqual(["passed", "HARNESS_ERROR", "skipped"]);
    expect(trial.detail.error).toContain(cause);
    expect(metrics.steps_passed).toMatchObject({ value: 1, n: 1, excluded: 2 });
  });
});

describe.concurrent("a multi-step task", () => {
  it("stops below a step's min_reward and goes on at it, and the steps not reached are not passed", async () => {
    const { trial, metrics } = await run(
      steps([
        {},
        { test: reward(0.5), toml: "min_reward = 0.5" },
        { test: reward(0), toml: "min_reward = 0.1" },
        {},
      ]),
    );
    expect(statuses(trial)).toEqual(["passed", "TESTS_FAILED", "TESTS_FAILED", "skipped"]);
    expect([trial.score, metrics.steps_passed.value]).toEqual([0.5, 0.25]);
  });

  it("is not solved if a gate on a missing key cuts it short", async () => {
    const { trial } = await run(steps([{ toml: "min_reward = { style = 0 }" }, {}]));
    expect([trial.status, trial.tag, ...statuses(trial)]).toEqual([
      "failed",
      "TESTS_FAILED",
      "passed",
      "skipped",
    ]);
  });

  it("takes its score from the last step under the final strategy, and still fails for an earlier one", async () => {
    const { trial } = await run(steps([{ test: reward(0) }, {}], 'multi_step_reward_strategy = "final"'));
    expect(trial).toMatchObject({ status: "failed", score: 1 });
  });

  it("empties the agent's logs between steps, unless the conversation is resumed", async () => {
    const source = steps([
      { run: "touch /logs/agent/first" },
      { test: rewardIf("[ -f /logs/agent/first ]") },
    ]);
    expect((await run(source, { agents: ["oracle"] })).trial.status).toBe("failed");
    expect((await run(source, { agents: ["oracle"], resumeTrajectory: true })).trial.status).toBe("passed");
  });
});

it("mends CRLF in a workspace's scripts only if the whole task has it", async () => {
  const files = { "environment/run.sh": "a\r\n", "instruction.md": "echo $(wc -c <run.sh)" };
  const sizeUnder = async (toml) => (await run(task({ ...files, "task.toml": toml }))).trial.steps[0].message;
  expect([await sizeUnder("\n"), await sizeUnder("\r\n")]).toEqual(["3", "2"]);
});

describe("variables", () => {
  it("come from the host only as whole values, and the run's beat the task's", async () => {
    Object.assign(process.env, { HOLDOUT_SET: "host", HOLDOUT_EMPTY: "" });
    const toml = `[environment.env]
      A = "\${HOLDOUT_SET}"
      B = "\${HOLDOUT_UNSET:-default}"
      C = "\${HOLDOUT_EMPTY:-default}"
      D = "x\${HOLDOUT_SET}"
      [verifier]
      env = { V = "task", W = "task" }
      [solution.env]
      S = "\${HOLDOUT_UNSET}"`;
    const source = task({
      "task.toml": toml,
      "instruction.md": 'echo "$A,$B,$C,$D,$E,$V"',
      "tests/test.sh": rewardIf('[ "$A,$E,$V,$W" = host,,run,task ]'),
    });
    const { trial } = await run(source, { agentEnv: { E: "agent" }, verifierEnv: { V: "run" } });
    expect(trial.steps).toMatchObject([
      { status: "passed", message: "host,default,,x${HOLDOUT_SET},agent," },
    ]);
    await expect(run(source, { agents: ["oracle"] })).rejects.toThrow(
      "task.toml:9: S needs the variable HOLDOUT_UNSET",
    );
  });

  it("that are secret reach the agent and no stored file", async () => {
    const leak =
      "printf ${TOKEN:0:6}; sleep 0.2; echo ${TOKEN:6}; echo $TOKEN | tee /logs/agent/log >&2; [ ${#TOKEN} = 14 ] && touch done";
    const { trial, out } = await run(task({ "instruction.md": leak }), {
      agentEnv: { TOKEN: "plain-dummy-42" },
    });
    expect(trial.steps).toMatchObject([{ status: "passed", message: "[masked]" }]);
    expect(filesContaining(out, "plain-dummy-42")).toEqual([]);
  });
});

describe.concurrent("a run", () => {
  const counting = (turns) =>
    defineAgent({ name: "counter", work: async () => ({ message: String(turns.push(0)) }) });

  it("makes every attempt anew, reuses what is done, and redoes only a task that changed", async () => {
    const tasks = folder({ ...within("a", taskFiles()), ...within("b", taskFiles()) });
    const turns = [];
    const options = { agents: [counting(turns)], out: join(folder(), "run"), attempts: 2 };
    await run(tasks, { ...options, include: ["a"] });
    const whole = await run(tasks, options);
    expect(whole.trials.map(({ steps }) => steps[0].message).sort()).toEqual(["1", "2", "3", "4"]);
    writeFileSync(join(tasks, "b/instruction.md"), "Something else.");
    expect((await run(tasks, options)).trials).toHaveLength(4);
    expect(turns).toHaveLength(6);
  });

  it("grades again after a verifier's error, and does not call the agent again", async () => {
    const marks = folder();
    const turns = [];
    const source = task({ "tests/test.sh": `[ -f ${marks}/mended ] && ${reward(1)}` });
    const options = { agents: [counting(turns)], out: join(marks, "run") };
    expect((await run(source, options)).trial.tag).toBe("VERIFIER_ERROR");
    writeFileSync(join(marks, "mended"), "");
    expect((await run(source, options)).trial.status).toBe("passed");
    expect(turns).toHaveLength(1);
  });

  it("runs as many trials at once as it is told, and no more", async () => {
    const active = { now: 0, most: 0 };
    const { promise: allThere, resolve } = deferred();
    const work = async () => {
      active.most = Math.max(active.most, ++active.now);
      if (active.now === 3) resolve();
      await allThere;
      active.now--;
      return { message: "" };
    };
    await run(task(), { agents: [defineAgent({ name: "waiter", work })], attempts: 7, parallel: 3 });
    expect(active.most).toBe(3);
  });

  it("multiplies the time limits", async () => {
    const source = task({
      "task.toml": "[agent]\ntimeout_sec = 100",
      "instruction.md": "sleep 20; touch done",
    });
    expect((await run(source, { timeoutMultiplier: 0.01 })).trial.tag).toBe("TIMEOUT");
  });

  it("takes a benchmark of the user's own, whose check reads only the reply", async () => {
    const [template] = await loadTasks([task()]);
    const quiz = defineBenchmark({
      name: "quiz",
      summary: "Asks for a number.",
      recognises: async (path) => path.endsWith(".quiz"),
      load: async (source) => {
        const step = {
          ...template.steps[0],
          instruction: "echo 42",
          checks: [{ id: "answer", visibility: "held-out", probe: null, scorer: "is42" }],
        };
        return [{ ...template, name: "answer", benchmark: "quiz", source, steps: [step] }];
      },
      scorers: {
        is42: async ({ message }) =>
          (await message()) === "42"
            ? { status: "passed", score: 1, detail: {} }
            : { status: "failed", score: 0, tag: "WRONG_ANSWER", detail: {} },
      },
    });
    const { out } = await run(join(folder({ "a.quiz": "" }), "a.quiz"), {
      benchmarks: [quiz],
      agents: [shell, "nop"],
    });
    expect(
      (await report([out], { benchmarks: [quiz] })).entries.map(({ failure_counts }) => failure_counts),
    ).toEqual([{}, { WRONG_ANSWER: 1 }]);
  });
});

function deferred() {
  const result = {};
  result.promise = new Promise((resolve) => {
    result.resolve = resolve;
  });
  return result;
}
