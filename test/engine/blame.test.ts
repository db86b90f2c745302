import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { run as runApi } from "../../src/index.ts";
import { regrade, resume } from "../support/commands.ts";
import { addFiles, folder, NO_SOLUTION, rewardIf, steps, task, taskFiles, within } from "../support/files.ts";
import { statuses } from "../support/holdout.ts";

const WORKER = "cmd:touch done; echo Done.";
const IDLER = "cmd:echo Done.";

async function run(source, agents, options = {}) {
  const out = join(folder(), "run");
  const report = await runApi({ sources: [source], agents, sandbox: "host", out, ...options });
  return { ...report, out, verdicts: report.trials.map(({ status, tag }) => tag ?? status) };
}

describe.concurrent("the reference solution", () => {
  const STALE = { "tests/test.sh": rewardIf("[ -f done ] && [ -f gone ]") };

  it("runs once for a task's failures, and not for its passes", async () => {
    const marks = folder({ runs: "" });
    const source = task({ "solution/solve.sh": `echo >>${marks}/runs; touch done` });
    await run(source, [WORKER]);
    expect(readFileSync(join(marks, "runs"), "utf8")).toBe("");
    expect((await run(source, [IDLER, "nop"])).verdicts).toEqual(["TESTS_FAILED", "TESTS_FAILED"]);
    expect(readFileSync(join(marks, "runs"), "utf8")).toBe("\n");
  });

  it("shows that a verifier which stops at a failing test has failed the agent", async () => {
    const source = task({ "tests/test.sh": "set -e; test -f done; echo 1 >/logs/verifier/reward.txt" });
    const { verdicts, entries } = await run(source, [IDLER]);
    expect([verdicts, entries[0].metrics.false_done.value]).toEqual([["TESTS_FAILED"], 1]);
  });

  it("has a task that it fails left out for all, named, and counted at the range's low end", async () => {
    const source = folder({ ...within("sound", taskFiles()), ...within("stale", taskFiles(STALE)) });
    const { trials, entries } = await run(source, [WORKER, "nop"]);
    expect(trials.filter(({ task }) => task === "stale").map(({ tag }) => tag)).toEqual([
      "BROKEN_TASK",
      "BROKEN_TASK",
    ]);
    const { metrics, notes } = entries.find(({ agent }) => agent !== "nop");
    expect(metrics.pass_rate).toMatchObject({ value: 1, excluded: 1, range: [0.5, 1] });
    expect(metrics.false_done.value).toBeNull();
    expect(notes.join()).toContain("stale");
  });

  it("is overruled by a trial that passes, in whichever order they run", async () => {
    const solver = "cmd:touch done gone";
    for (const agents of [
      [WORKER, solver],
      [solver, WORKER],
    ])
      expect((await run(task(STALE), agents, { parallel: 1 })).verdicts.sort()).toEqual([
        "TESTS_FAILED",
        "passed",
      ]);
  });

  it.each([
    ["is missing", null],
    ["changes nothing", "echo Not written yet."],
    ["cannot run", "touch half; exit 3"],
  ])("tells nothing if it %s", async (_how, solution) => {
    expect((await run(task({ "solution/solve.sh": solution }), [IDLER])).verdicts).toEqual(["TESTS_FAILED"]);
  });

  it("is tried again by resume, once the task's fault has passed", async () => {
    const marks = folder();
    const { out, verdicts } = await run(
      task({ "tests/test.sh": rewardIf(`[ -f done ] && [ -f ${marks}/up ]`) }),
      [IDLER],
    );
    addFiles(marks, { up: "" });
    expect([verdicts[0], (await resume(out, {}, {})).trials[0].tag]).toEqual(["BROKEN_TASK", "TESTS_FAILED"]);
  });
});

describe.concurrent("a later step's set-up", () => {
  it.each([
    ["fails", "[ ! -f spoiled ]"],
    ["hangs", "[ ! -f spoiled ] || sleep 60"],
  ])(
    "that %s after the agent's work alone is its failure, and resume gives no second go",
    async (_how, setup) => {
      const source = steps(
        [{}, { files: { "workdir/setup.sh": setup } }, {}],
        "environment.build_timeout_sec = 2",
      );
      const { trials, out } = await run(source, ["cmd:touch spoiled"]);
      expect(statuses(trials[0])).toEqual(["passed", "BROKE_ENVIRONMENT", "skipped"]);
      expect((await resume(out, {}, {})).trials).toEqual(trials);
    },
  );
});

describe.concurrent("regrade", () => {
  it("grades on the environment that the agent had", async () => {
    const source = task({
      "environment/state": "bad",
      "tests/test.sh": rewardIf("grep good state"),
      ...NO_SOLUTION,
    });
    const { out } = await run(source, ["nop"]);
    addFiles(source, { "environment/state": "good" });
    expect((await regrade(out, { all: true }, {})).trials).toMatchObject([{ status: "failed" }]);
  });

  it("is not stopped by a task that was added since, and grades none", async () => {
    const source = folder(within("first", taskFiles()));
    const { out } = await run(source, [WORKER]);
    addFiles(source, within("added", taskFiles({ "task.toml": 'environment.docker_image = "absent"' })));
    expect((await regrade(out, { all: true }, {})).trials).toMatchObject([
      { task: "first", status: "passed" },
    ]);
  });

  it("keeps its source for resume, and gives its trials the terms of a new run", async () => {
    const { out } = await run(task({ "tests/test.sh": rewardIf("false"), ...NO_SOLUTION }), [WORKER]);
    const mended = task();
    await regrade(out, { sources: [mended] }, {});
    const [[resumed], [fresh]] = [(await resume(out, {}, {})).trials, (await run(mended, [WORKER])).trials];
    expect(resumed).toMatchObject({ status: "passed", terms: fresh.terms });
  });
});
