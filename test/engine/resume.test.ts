import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import {
  addFiles,
  filesContaining,
  folder,
  NO_SOLUTION,
  rewardIf,
  steps,
  task,
  taskFiles,
  within,
} from "../support/files.ts";
import { again, holdout, run, SHELL_AGENT, statuses, until } from "../support/holdout.ts";
import { works } from "../support/needs.ts";
import { scriptedModel } from "../support/scripted-model.ts";

const turnsIn = (marks) => readFileSync(join(marks, "turns"), "utf8").trim().split("\n");
const ASK = `node -e 'fetch(process.env.OPENAI_BASE_URL + "/responses", { method: "POST", body: "{}" })'`;

/** Starts a run, and kills it once its agent has made the file `waiting`. */
async function killedRun(args, marks, env) {
  const out = join(marks, "run");
  const running = holdout(["run", ...args, "--sandbox", "host", "-o", out], { env });
  await until(() => existsSync(join(marks, "waiting")));
  running.child.kill("SIGKILL");
  await running;
  return out;
}

describe.concurrent("resume", () => {
  it("goes on after kill -9 from the last finished step, counts all tokens, and ends the dead run's processes", async () => {
    const marks = folder();
    const wait = `[ -f ${marks}/waiting ] || { echo $$ >${marks}/pid; touch ${marks}/waiting; sleep 100; }`;
    const source = steps([
      { run: `echo one >>${marks}/turns; ${ASK}; touch first` },
      {
        run: `${ASK}; ${wait}; echo two >>${marks}/turns; [ -n "$TOKEN" ] && touch second`,
        test: rewardIf("[ -f first ] && [ -f second ]"),
      },
    ]);
    const model = await scriptedModel();
    const out = await killedRun(
      [source, ...SHELL_AGENT, "-m", "openai:gpt-5.5", "--ae", "TOKEN=dummy-token-1"],
      marks,
      model.env,
    );
    expect(filesContaining(out, "dummy-token-1")).toEqual([]);
    expect((await again("resume", out, [], { env: model.env })).stderr).toContain("TOKEN is a secret");

    const { status, report, trial } = await again("resume", out, [], {
      env: { ...model.env, TOKEN: "dummy-token-2" },
    }).finally(model.close);
    expect([status, report.trials.length, ...statuses(trial)]).toEqual([0, 1, "passed", "passed"]);
    expect(turnsIn(marks)).toEqual(["one", "two"]);
    expect(trial).toMatchObject({ turns: 3, usage: { input_tokens: model.sent.input_tokens } });
    expect(works(`ps -o stat= -p $(cat ${marks}/pid) | grep -v Z`)).toBe(false);
    expect((await again("resume", out)).report).toEqual(report);
    expect(readdirSync(out).sort()).toEqual(["journal.jsonl", "objects", "run.json", "trials"]);
  });

  it("finishes what an earlier command left in the folder too", async () => {
    const marks = folder();
    const wait = `[ -f ${marks}/waiting ] || { touch ${marks}/waiting; sleep 100; }; touch done`;
    const tasks = folder({
      ...within("a", taskFiles({ "instruction.md": wait })),
      ...within("b", taskFiles()),
    });
    const out = await killedRun([tasks, ...SHELL_AGENT, "-i", "a"], marks);
    expect((await run([tasks, "-a", "nop", "-i", "b"], { out })).status).toBe(1);
    expect((await again("resume", out)).report.trials.map(({ status }) => status)).toEqual([
      "passed",
      "failed",
    ]);
  });

  it("grades again, with no agent call, once a broken verifier is mended", async () => {
    const marks = folder();
    const source = task({
      "instruction.md": `echo turn >>${marks}/turns; touch done`,
      "tests/test.sh": "exit 1",
    });
    const { out, trial } = await run([source, ...SHELL_AGENT]);
    addFiles(source, { "tests/test.sh": rewardIf("[ -f done ]") });
    expect([trial.tag, (await again("resume", out)).trial.status, turnsIn(marks)]).toEqual([
      "VERIFIER_ERROR",
      "passed",
      ["turn"],
    ]);
  });

  it("does not charge the agent for the time that the machine slept", async () => {
    const marks = folder();
    const source = task({
      "task.toml": "agent.timeout_sec = 4",
      "instruction.md": `touch ${marks}/waiting; until [ -f ${marks}/woken ]; do sleep 0.1; done; touch done`,
    });
    const running = holdout(["run", source, ...SHELL_AGENT, "--sandbox", "host", "--json"]);
    await until(() => existsSync(join(marks, "waiting")));
    running.child.kill("SIGSTOP");
    await sleep(5000);
    running.child.kill("SIGCONT");
    await sleep(300);
    addFiles(marks, { woken: "" });
    expect(JSON.parse((await running).stdout).trials[0]).toMatchObject({ status: "passed" });
  });
});

describe.concurrent("regrade", () => {
  it("runs only the changed tests, with no agent or key, and keeps the earlier verdict", async () => {
    const marks = folder();
    const counted = (name, condition) =>
      `echo ${name} >>${marks}/turns; ${rewardIf(condition).split("\n")[1]}`;
    const source = steps([
      {
        run: `echo agent >>${marks}/turns; echo 1 >answer`,
        test: counted("first", "true"),
        files: NO_SOLUTION,
      },
      { test: counted("second", "grep 2 answer"), files: NO_SOLUTION },
    ]);
    const { out } = await run([source, ...SHELL_AGENT, "-m", "openai:m"], {
      env: { OPENAI_BASE_URL: "http://127.0.0.1:9" },
    });
    addFiles(source, { "steps/s2/tests/test.sh": counted("mended", "grep 1 answer") });

    const { status, trial } = await again("regrade", out);
    expect([status, trial.status]).toEqual([0, "passed"]);
    expect(trial.earlier).toMatchObject([
      { status: "failed", score: 0.5, steps: [{ status: "passed" }, { id: "s2", tag: "TESTS_FAILED" }] },
    ]);
    expect((await again("regrade", out)).trial.earlier).toHaveLength(1);
    expect(turnsIn(marks)).toEqual(["agent", "first", "second", "mended"]);
    expect((await holdout(["report", out])).stdout).toContain("was TESTS_FAILED (0.5), is passed (1)");
    await again("regrade", out, ["--all"]);
    expect(turnsIn(marks).slice(4)).toEqual(["first", "mended"]);
  });

  it("leaves a trial unfinished if a gate that it now passes leads to a step it never had", async () => {
    const source = steps([{ test: rewardIf("false"), toml: "min_reward = 1" }, {}]);
    const { out } = await run([source, ...SHELL_AGENT]);
    addFiles(source, { "steps/s1/tests/test.sh": rewardIf("true") });
    expect(statuses((await again("regrade", out)).trial)).toEqual(["passed", "unfinished"]);
    expect(statuses((await again("resume", out)).trial)).toEqual(["passed", "passed"]);
  });

  it("never counts a lost service against the agent, and has resume do that work again", async () => {
    const source = task({
      "instruction.md": "sleep 100 & echo $! >pid",
      "solution/solve.sh": "sleep 100 & echo $! >pid",
      "tests/test.sh": rewardIf('ps -o stat= -p "$(cat pid)" | grep -v Z'),
    });
    const { out, trial } = await run([source, ...SHELL_AGENT]);
    expect(trial.status).toBe("passed");
    expect((await again("regrade", out, ["--all"])).trial.status).toBe("passed");
    addFiles(source, { "tests/helper": "" });
    expect((await again("regrade", out)).trial).toMatchObject({ status: "error", tag: "SERVICE_LOST" });
    expect((await again("resume", out)).trial.status).toBe("passed");
  });

  it("redoes a step whose services a crash has ended, in one resume", async () => {
    const marks = folder();
    const hangOnce = `[ -f ${marks}/waiting ] || { touch ${marks}/waiting; sleep 30; }`;
    const source = task({
      "instruction.md": `echo turn >>${marks}/turns; sleep 100 & echo $! >pid`,
      "solution/solve.sh": "sleep 100 & echo $! >pid",
      "tests/test.sh": rewardIf(`${hangOnce}; ps -o stat= -p "$(cat pid)" | grep -v Z`),
    });
    const out = await killedRun([source, ...SHELL_AGENT], marks);
    expect([(await again("resume", out)).trial.status, turnsIn(marks).length]).toEqual(["passed", 2]);
  });

  it("finds tasks that have moved", async () => {
    const source = task();
    const { out } = await run([source, "-a", "nop"]);
    const moved = join(folder(), "task");
    renameSync(source, moved);
    addFiles(moved, { "tests/test.sh": rewardIf("true") });
    expect((await again("regrade", out)).status).toBe(2);
    expect((await again("regrade", out, ["--source", moved])).trial.status).toBe("passed");
  });
});
