import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { sweRpg } from "../../src/benchmarks/swe-rpg/index.ts";
import { loadTasks } from "../../src/index.ts";
import { folder } from "../support/files.ts";

const ROW = {
  instance_id: "a__b-1",
  base_commit: "abc",
  docker_image: "owner/image@sha256:0a",
  working_dir: "/testbed2",
  issues: [{ issue_title: "Title", issue_body: null, comments: "SECRET" }],
  PR_Body: "SECRET",
  patch: "SECRET",
  test_cmds: "make test",
  log_parser: "def parser(log): ...",
  FAIL_TO_PASS: ["a", "b@6987b0e8"],
  PASS_TO_PASS: ["c"],
};

async function load({ clarification = null, plan = null } = {}) {
  const root = folder({
    "benchmark.jsonl": JSON.stringify(ROW),
    "mid-groundtruths/req_clarification/Python/a__b-1_req_clarification_en.yaml": clarification,
    "mid-groundtruths/planning/Python/a__b-1_imple_logic_en.yaml": plan,
  });
  const warnings = [];
  const [task] = await loadTasks([join(root, "benchmark.jsonl")], {
    onWarning: (message) => warnings.push(message),
  });
  return { task, step: task.steps[0], warnings };
}

describe("SWE-RPG's rule", () => {
  it.each([
    [{ a: "pass", "b@1f2e": "pass", c: "pass" }, "passed", true],
    [{ a: "pass", "b@1f2e": "pass", c: "skip" }, "passed", true],
    [{ a: "pass", "b@1f2e": "fail", c: "pass" }, "passed", false],
    [{ a: "pass", c: "pass" }, "passed", false],
    [{ a: "pass", "b@1f2e": "pass", c: "fail" }, "failed", false],
    [{ a: "skip", c: "pass" }, "failed", false],
    [{}, "failed", false],
  ])("gives %j the verdict %s, and strictly %s", async (statuses, status, strict) => {
    const files = { "patch.diff": "x", "apply.log": "", "statuses.json": JSON.stringify(statuses) };
    const evidence = { file: async (name) => files[name] ?? null };
    expect(await sweRpg.scorers.statuses(evidence, (await load()).step.checks[0])).toMatchObject({
      status,
      detail: { strict },
    });
  });
});

describe("SWE-RPG's gold", () => {
  const point = { category: "data_structure_semantics", question: "Sorted?", answer: "SECRET" };

  it.each([
    "- {category: 'C6: Data-structure semantics', question: Sorted?, answer: SECRET}",
    "id: a__b-1\nclarifications:\n  data_structure_semantics:\n    - {Q: Sorted?, A: SECRET}",
    "categories:\n  - name: Data Structure Semantics\n    qa_pairs: [{id: 1, question: Sorted?, answer: SECRET}]",
  ])("is found by its shape (%#)", async (clarification) => {
    expect((await load({ clarification })).step.gold).toEqual({ clarifications: [point], plan: [] });
  });

  it("keeps a plan's steps in order, each by dimension", async () => {
    const plan = `summary: All of it
implementation_steps:
  - {step: 1, goal: Parse, target_files: [a.py, b.py], logic: Split it, implementation_constraints: [Keep CSV]}
  - {step: 2, goal: Print, validation: Run it}`;
    expect((await load({ plan })).step.gold.plan).toEqual([
      {
        goal: ["Parse"],
        location: ["a.py", "b.py"],
        approach: ["Split it"],
        constraints: ["Keep CSV"],
        validation: [],
      },
      { goal: ["Print"], location: [], approach: [], constraints: [], validation: ["Run it"] },
    ]);
  });

  it("costs a warning, and not the task, where it cannot be read", async () => {
    const { step, warnings } = await load({ clarification: "a: [", plan: "just words" });
    expect(step.gold).toBeUndefined();
    expect(warnings).toEqual([
      expect.stringContaining("_req_clarification_en.yaml"),
      expect.stringContaining("no steps"),
    ]);
  });

  it("is hidden from the agent, as is all but the issue's text", async () => {
    const { task, step } = await load({ clarification: "- {question: Sorted?, answer: SECRET}" });
    const { gold, checks, solution, ...turn } = step;
    expect(turn.instruction).toMatch(/^# Title\n.*\/testbed2/s);
    expect(JSON.stringify([turn, task.environment])).not.toContain("SECRET");
    expect(JSON.stringify(checks[0].probe)).not.toContain("SECRET");
  });
});

it.each([
  [{ issues: [{ issue_title: "Crash", issue_body: "### Bug description\n\nIt crashes." }] }, "bug"],
  [{ issues: [{ issue_title: "[ENH]: Add a flag" }] }, "feature"],
  [{ issues: [{ issue_title: "[ENH]: Add a flag" }], kind: "Bug Fix" }, "bug"],
  [{ issues: [{ issue_title: "Feature request", issue_body: "**Describe the bug**" }] }, undefined],
  [{ issues: [{ issue_title: "Debug the feature flags" }] }, undefined],
])("labels the task type of %j as %s", async (changes, type) => {
  const root = folder({ "benchmark.jsonl": JSON.stringify({ ...ROW, ...changes }) });
  expect((await loadTasks([join(root, "benchmark.jsonl")]))[0].labels.task_type).toBe(type);
});
