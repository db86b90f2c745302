import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { severityOf } from "../../src/benchmarks/shared/patches/severity.ts";
import { loadTasks, run } from "../../src/index.ts";
import { folder, SHARED_DATA, task, within } from "../support/files.ts";
import { jsonl } from "../support/patch-datasets.ts";

const INSTANCES = join(SHARED_DATA, "foresight/instances.jsonl");

function row(changes = {}) {
  return {
    instance_id: "a__1-2",
    base_commit: "b0",
    pr1_head_sha: "c1",
    pr2_head_sha: "c2",
    docker_image: "image",
    problem_statement: "Add it.",
    pr1_test_files: "t.py",
    anticipation_test_files: "t.py",
    FAIL_TO_PASS: ["t::target"],
    PASS_TO_PASS: null,
    ANTICIPATION_FAIL_TO_PASS: '["t::one", "t::two"]',
    ...changes,
  };
}

/** Each case is `name`, or `name mark`. */
function junit(...cases) {
  const element = ([name, mark]) =>
    `<testcase classname="t" name="${name}">${mark ? `<${mark}/>` : ""}</testcase>`;
  return `<testsuite>${cases.map((each) => element(each.split(" "))).join("")}</testsuite>`;
}

function grade(instances, preset) {
  const files = Object.entries(instances).map(([id, [pr1, later]]) =>
    within(id, { "pr1_junit.xml": pr1, "ant_junit.xml": later }),
  );
  const rows = Object.entries(instances).map(([id, [, , changes]]) => row({ instance_id: id, ...changes }));
  return run({
    sources: [jsonl(rows)],
    preset,
    logs: folder(Object.assign({}, ...files)),
    out: join(folder(), "run"),
  });
}

const values = ({ metrics }) =>
  Object.fromEntries(Object.entries(metrics).map(([name, { value }]) => [name, value]));

describe("Foresight-SWE's scores", () => {
  it.each([
    [undefined, "resolve_rate"],
    ["paper", "foresight_resolve_rate"],
  ])("under the preset %s are headed by %s", async (preset, headline) => {
    const { entries } = await grade({ one: [junit("target"), junit("one", "two")] }, preset);
    expect(entries[0].headline).toBe(headline);
  });

  it("are over all instances, and anticipation does not depend on resolving", async () => {
    const { entries, trials } = await grade({
      both: [junit("target"), junit("one", "two")],
      half: [junit("target"), junit("one", "two failure")],
      unresolved: [junit("target error"), junit("one", "two")],
      none: [junit("target skipped"), ""],
    });
    expect(values(entries[0])).toMatchObject({
      resolve_rate: 2 / 4,
      foresight_resolve_rate: 1 / 4,
      anticipation_score: 2.5 / 4,
      anticipation_if_resolved: 1.5 / 2,
    });
    expect(trials.map(({ status }) => status)).toEqual(["passed", "passed", "failed", "failed"]);
  });

  it("count only plain passes, and never an empty list of targets", async () => {
    const { trials } = await grade({
      skipped: [junit("target", "kept skipped"), "", { PASS_TO_PASS: ["t::kept"] }],
      empty: [junit("target"), "", { FAIL_TO_PASS: [] }],
    });
    expect(trials.map(({ tag }) => tag)).toEqual(["TESTS_FAILED", "TESTS_FAILED"]);
  });

  it("let an absent test borrow a result as published, but not strictly", async () => {
    const { entries } = await grade({ a: [junit("target"), junit("one[x]", "one[y] failure", "two")] });
    expect(values(entries[0])).toMatchObject({
      foresight_resolve_rate: 1,
      strict_foresight_resolve_rate: 0,
      strict_resolve_rate: 1,
    });
    expect(entries[0].notes.join()).toMatch(/anticipation of a .* like name: t::one/);
  });
});

describe("Foresight-SWE's labels", () => {
  it("are kept, with severity by its table and the plain difficulty as PR2's", async () => {
    const labels = {
      impact: "Broken",
      reach: "narrow",
      failure_mode: "silent",
      severity: "minor",
      security: "False",
    };
    const times = {
      pr1_difficulty: "easy",
      difficulty: "hard",
      created_at: "2024-01-01",
      pr2_created_at: "2024-01-26",
    };
    expect((await loadTasks([jsonl([row({ ...labels, ...times })])]))[0].labels).toEqual({
      impact: "broken",
      reach: "narrow",
      failure_mode: "silent",
      severity: "major",
      security: "false",
      pr1_difficulty: "easy",
      pr2_difficulty: "hard",
      days_to_fix: "25",
    });
  });

  it.skipIf(!existsSync(INSTANCES))("give all 212 published instances their severity", () => {
    const instances = readFileSync(INSTANCES, "utf8").trim().split("\n").map(JSON.parse);
    expect(instances).toHaveLength(212);
    expect(instances.map(severityOf)).toEqual(instances.map(({ severity }) => severity));
  });
});

describe("a mined pair", () => {
  const verifier = `#!/bin/bash
passed=$([ -f done ] && echo 1 || echo 0)
[ "$1" = anticipation ] && report="{\\"reward\\": 0, \\"fail_to_pass\\": 0.$((75 - 50 * passed))}" || report=$passed
[ "$1" = anticipation ] && echo "$report" >/logs/verifier/reward.json || echo $report >/logs/verifier/reward.txt
`;
  const toml =
    'artifacts = ["/app"]\n[metadata.holdout]\nkind = "foresight"\n[verifier]\nenvironment_mode = "separate"\n';

  it("passes on PR1's tests, and reports PR2's beside what doing nothing scores", async () => {
    const source = task({ "task.toml": toml, "tests/test.sh": verifier });
    const { entries, trials } = await run({
      sources: [source],
      agents: ["oracle"],
      sandbox: "host",
      out: join(folder(), "run"),
    });
    expect(trials).toMatchObject([{ benchmark: "foresight", status: "passed", score: 1 }]);
    expect(values(entries[0])).toMatchObject({
      resolve_rate: 1,
      foresight_resolve_rate: 0,
      anticipation_score: 0.25,
    });
    expect(entries[0].baselines.nop.anticipation_score.value).toBe(0.75);
  });
});
