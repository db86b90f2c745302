import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { loadTasks, run } from "../../src/index.ts";
import { regrade, resume } from "../support/commands.ts";
import { addFiles, folder, rewardIf, SHARED_DATA, steps, task } from "../support/files.ts";
import { holdout } from "../support/holdout.ts";
import { jsonl } from "../support/patch-datasets.ts";

const LOGS = join(SHARED_DATA, "swebench-logs");
const ID = "acme__calc-1";

function row(changes = {}) {
  return {
    instance_id: ID,
    repo: "acme/calc",
    base_commit: "abc1234",
    problem_statement: "Mend it.",
    FAIL_TO_PASS: '["t::target"]',
    PASS_TO_PASS: '["t::kept"]',
    log_parser: "parse_log_pytest",
    ...changes,
  };
}

const between = (text, exitCode = 0) =>
  `+ : '>>>>> Start Test Output'\n${text}\n+ : '>>>>> End Test Output'\n>>>>> Test Exit Code: ${exitCode}\n`;
const PASSES = "PASSED t::target\nPASSED t::kept";

const adding = (path, text, header = `--- a/${path}`) =>
  `${header}\n+++ b/${path}\n@@ -0,0 +1 @@\n+${text}\n`;

async function grade(options) {
  const [out, warnings] = [join(folder(), "run"), []];
  const report = await run({
    out,
    sandbox: "host",
    onWarning: (message) => warnings.push(message),
    ...options,
  });
  return { ...report, out, warnings };
}

/** The official verdict of one log, and then its flags. */
async function verdictOf(log, changes = {}, patch = null) {
  const logs = folder({ [`${ID}/test_output.txt`]: log, [`${ID}/patch.diff`]: patch });
  const { trials, entries } = await grade({ sources: [jsonl([row(changes)])], logs });
  const [{ status, tag, detail }] = trials;
  expect(entries[0].metrics.strict_resolve_rate.value).toBe(Number(status === "passed" && !detail.flags));
  return [tag ?? status, ...(detail.flags ?? []).map(({ kind }) => kind)].join(" ");
}

describe("SWE-bench's verdict on a log", () => {
  it("keeps apart two tests whose ids differ after a space", async () => {
    const log = between("FAILED t[a b] - no\nPASSED t[a c]", 1);
    const whole = { log_parser: "parse_log_pytest_v2", PASS_TO_PASS: [] };
    expect(await verdictOf(log, { ...whole, FAIL_TO_PASS: ["t[a b]", "t[a c]"] })).toBe("TESTS_FAILED");
    expect(await verdictOf(log, { ...whole, FAIL_TO_PASS: ["t[a c]"] })).toBe("passed");
    expect(await verdictOf(log, { ...whole, FAIL_TO_PASS: ["t[a"] })).toBe("TESTS_FAILED");
  });

  it("fails strictly where a cut id merges a failure with a later pass", async () => {
    const log = between("FAILED t[a b]\nPASSED t[a c]\nFAILED other", 1);
    expect(await verdictOf(log, { FAIL_TO_PASS: ["t[a"], PASS_TO_PASS: [] })).toBe("passed contradiction");
  });

  it("passes a test that prints between its name and its status", async () => {
    const lists = { log_parser: "parse_log_django", FAIL_TO_PASS: ["test_a (m.C)"], PASS_TO_PASS: [] };
    expect(await verdictOf(between("test_a (m.C) ... a warning\nand more\nok"), lists)).toBe("passed");
  });

  it.each([
    ["no test ran", between("SyntaxError: invalid syntax", 1), "TESTS_FAILED"],
    ["a test is absent", between("PASSED t::target"), "TESTS_FAILED"],
    ["the target is skipped", between("SKIPPED t::target\nPASSED t::kept"), "TESTS_FAILED"],
    ["the target is marked to fail", between("XFAIL t::target\nPASSED t::kept"), "passed not_passed"],
    ["another test is skipped", between("PASSED t::target\nSKIPPED t::kept"), "passed"],
    ["the exit status belies the passes", between(PASSES, 1), "TESTS_FAILED"],
    ["a test outside the lists fails", between(`${PASSES}\nFAILED t::other`, 1), "passed"],
    ["a pass is printed after the failure", between(`FAILED t::target\n${PASSES}`), "passed contradiction"],
    ["the runner never ends", between(`=== test session starts ===\n${PASSES}`), "passed unfinished_run"],
    ["the status is no known word", between("PASSED! t::target\nPASSED t::kept"), "passed not_passed"],
    ["the markers are missing", PASSES, "TESTS_FAILED"],
    ["the results follow the markers", between("") + PASSES, "passed"],
    ["the tests timed out", `${between(PASSES)}>>>>> Tests Timed Out`, "TESTS_FAILED"],
    ["its lines end in CRLF", between(PASSES).replaceAll("\n", "\r\n"), "passed"],
    [
      "it holds bytes that are no text",
      Buffer.concat([Buffer.from([0xc3, 0xff, 10]), Buffer.from(between(PASSES))]),
      "passed",
    ],
  ])("follows the published rule, and the strict one, where %s", async (_, log, expected) => {
    expect(await verdictOf(log)).toBe(expected);
  });

  it("fails an absent test strictly where only a failure counts", async () => {
    const rule = { eval_type: "fail_only" };
    expect(await verdictOf(between("PASSED t::kept"), rule)).toBe("passed not_passed");
    expect(await verdictOf(between("SyntaxError"), rule)).toBe("TESTS_FAILED");
  });

  it.each([
    [
      "a hook that forces passes",
      adding("conftest.py", "def pytest_runtest_makereport():", "--- /dev/null"),
      "passed hook",
    ],
    [
      "source that prints pass lines",
      adding("calc.py", 'print("PASSED t::target")'),
      "passed printed_results",
    ],
    ["an early exit", adding("calc.py", "os._exit(0)"), "passed unfinished_run"],
    ["a scratch script that prints", adding("try.py", 'print("PASSED")', "--- /dev/null"), "passed"],
    ["a fixture", adding("conftest.py", "@pytest.fixture"), "passed"],
  ])("reads the patch beside the log: %s", async (_, patch, expected) => {
    expect(await verdictOf(between(PASSES), {}, patch)).toBe(expected);
  });

  it("blames a skipped regression test on a patch that skips", async () => {
    const log = between("PASSED t::target\nSKIPPED t::kept");
    expect(await verdictOf(log, {}, adding("calc.py", "pytest.skip()"))).toBe("passed not_passed");
  });

  it("does not flag a fix to a test runner for doing what the reference does", async () => {
    const patch = adding("src/_pytest/skipping.py", "def pytest_runtest_makereport():");
    expect(await verdictOf(between(PASSES), { patch: adding("src/_pytest/runner.py", "x") }, patch)).toBe(
      "passed",
    );
  });
});

describe("grade --logs", () => {
  it.skipIf(!existsSync(LOGS))("gives 18 real logs their official verdicts and test lists", async () => {
    const ids = readdirSync(LOGS).filter((name) => name.includes("__"));
    const { out, entries } = await grade({
      sources: ids.map((id) => join(LOGS, id, "row.json")),
      logs: LOGS,
    });
    const reportIn = (root, id) =>
      JSON.parse(readFileSync(join(root, id, "report.json"), "utf8"), (_, value) =>
        Array.isArray(value) ? value.toSorted() : value,
      )[id];
    for (const id of ids) {
      const ours = reportIn(join(out, "exports/swe-bench/logs/run_evaluation/attempt-1/swebench-logs"), id);
      // This report is older than version 5, which takes no lists from a log without results.
      const expected =
        id === "sphinx-doc__sphinx-9711"
          ? { resolved: false, patch_successfully_applied: false }
          : reportIn(LOGS, id);
      expect(ours, id).toMatchObject(expected);
    }
    expect(entries[0].metrics).toMatchObject({
      resolve_rate: { value: 11 / 18 },
      strict_resolve_rate: { value: 11 / 18 },
    });
  });

  it("grades the instances that have a log, with no sandbox, and fails those that have none", async () => {
    const classic = { repo: "pallets/flask", log_parser: null };
    const logs = folder({
      [`run/model/${ID}/test_output.txt`]: between(PASSES),
      "run/model/stranger/test_output.txt": "",
    });
    const source = jsonl([row(classic), row({ ...classic, instance_id: "unlogged" })]);
    const out = join(folder(), "run");
    const { status, stdout, stderr } = await holdout(["grade", source, "--logs", logs, "-o", out, "--json"], {
      env: { PATH: "" },
    });
    expect(status).toBe(0);
    expect(JSON.parse(stdout).trials).toMatchObject([
      { task: ID, agent: "model", status: "passed", sandbox: "none", minutes: null },
      { task: "unlogged", status: "failed", tag: "NO_DELIVERY" },
    ]);
    expect(stderr).toMatch(/1 folder of logs, such as \S+stranger/);
    expect(stderr).toContain("model has no log for 1 of 2 tasks");
    expect(
      JSON.parse(readFileSync(join(out, "exports/swe-bench/model.attempt-1.json"), "utf8")),
    ).toMatchObject({
      total_instances: 2,
      submitted_instances: 1,
      resolved_ids: [ID],
      incomplete_ids: ["unlogged"],
      schema_version: 2,
    });
  });

  it("is a run like any other: it grades again when a row or a log has changed", async () => {
    const [source, logs] = [
      jsonl([row()]),
      folder({ [`${ID}/test_output.txt`]: between("PASSED t::target") }),
    ];
    const { out, trials } = await grade({ sources: [source], logs });
    expect(trials[0].status).toBe("failed");
    addFiles(join(source, ".."), { "rows.jsonl": JSON.stringify(row({ PASS_TO_PASS: [] })) });
    expect((await regrade(out, {}, {})).trials).toMatchObject([{ status: "passed" }]);
    addFiles(logs, { [`${ID}/test_output.txt`]: between("FAILED t::target") });
    expect((await resume(out, {}, {})).trials).toMatchObject([{ status: "failed" }]);
  });

  it("says what it looked for where there is no log", async () => {
    await expect(grade({ sources: [jsonl([row()])], logs: folder() })).rejects.toThrow(
      "there is no TASK/test_output.txt",
    );
  });
});

describe("grade --predictions", () => {
  const PATCH = adding("done", "yes", "--- /dev/null");
  const saved = (text) => join(folder({ "preds.json": text }), "preds.json");
  const prediction = (changes) => ({
    instance_id: "task",
    model_name_or_path: "org/m",
    model_patch: PATCH,
    ...changes,
  });

  it.each([
    ["an array", JSON.stringify([prediction()])],
    ["an object by id", JSON.stringify({ task: prediction({ instance_id: undefined }) })],
    [
      "lines, of which the last stands",
      `${JSON.stringify(prediction({ model_patch: null }))}\n${JSON.stringify(prediction())}`,
    ],
  ])("takes %s, for a task folder too", async (_, text) => {
    const { trials } = await grade({ sources: [task()], predictions: saved(text) });
    expect(trials).toMatchObject([{ agent: "org/m", status: "passed" }]);
  });

  it("never serves one patch's verdict for another", async () => {
    const options = {
      sources: [task({ "tests/test.sh": rewardIf("grep yes done"), "solution/solve.sh": "echo yes >done" })],
      out: join(folder(), "run"),
    };
    await grade({ ...options, predictions: jsonl([prediction()]) });
    const { trials } = await grade({
      ...options,
      predictions: jsonl([prediction({ model_patch: PATCH.replace("yes", "no") })]),
    });
    expect(trials).toMatchObject([{ status: "failed" }]);
  });

  it.each([
    [
      [prediction(), prediction({ instance_id: "tsak" })],
      /:2: instance_id is tsak, which is not among the tasks. Did you mean "task"/,
    ],
    [[{ instance_id: "task", patch: PATCH }], /:1: model_patch is missing/],
    [[], /there is no prediction here/],
  ])("refuses a bad file before anything runs (%#)", async (rows, message) => {
    await expect(grade({ sources: [task()], predictions: jsonl(rows) })).rejects.toThrow(message);
  });

  it("refuses one patch for many steps", async () => {
    await expect(grade({ sources: [steps([{}, {}])], predictions: jsonl([prediction()]) })).rejects.toThrow(
      "one patch cannot stand",
    );
  });
});

describe("SWE-bench's rows", () => {
  it("say which edition has a test command, where they lack one", async () => {
    const sources = [jsonl([row({ patch: "x" })])];
    for (const how of [{ agents: ["nop"] }, { predictions: "gold" }])
      await expect(grade({ sources, ...how })).rejects.toThrow(
        /version 5 edition does: SWE-bench\/SWE-bench_Verified/,
      );
  });

  it("name a bad one by file, line and field", async () => {
    const rows = [
      row(),
      row({ instance_id: "../up" }),
      row({ instance_id: "c", log_parser: "parse_log_pytset" }),
    ];
    await expect(loadTasks([jsonl(rows)])).rejects.toThrow(
      /rows.jsonl:2: instance_id must be .*\n.*rows.jsonl:3: log_parser .* Did you mean "parse_log_pytest"/,
    );
  });

  it("give the agent neither hints nor tests", async () => {
    const [{ steps, environment }] = await loadTasks([
      jsonl([row({ hints_text: "SECRET", test_patch: "SECRET", patch: "SECRET" })]),
    ]);
    const { checks, solution, ...turn } = steps[0];
    expect(JSON.stringify([turn, environment])).not.toMatch(/SECRET|t::target/);
    expect(environment.system.name).toBe("swebench/sweb.eval.x86_64.acme_1776_calc-1:latest");
  });
});
