import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { run } from "../../src/index.ts";
import { check } from "../support/commands.ts";
import { addFiles, folder } from "../support/files.ts";
import { repositoryOf } from "../support/history.ts";
import { mined, nodeTest, tried } from "../support/mining.ts";
import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";
import { replyWith, serve } from "../support/scripted-model.ts";

const read = (task, ...path) => readFileSync(join(task.path, ...path), "utf8");
const own = (name, ...cases) => ({
  [`test/${name}.test.js`]: nodeTest(...cases).replace('require("..")', `require("../${name}")`),
});
const is = (call, value) => [call, `assert.deepEqual(lib.${call}, ${value})`];

describeWith("bubblewrap", HAS_BUBBLEWRAP, "mining pairs", () => {
  const size = (body, ...cases) => ({
    "size.js": `exports.size = (x) => ${body};\n`,
    ...own("size", ...cases),
  });
  const half = (body, ...cases) => ({
    "half.js": `exports.half = (n) => ${body};\n`,
    ...own("half", ...cases),
  });
  const [NONE, SET] = [is("size(null)", 0), is("size(new Set([1]))", 1)];
  const REGRESSED = size("x.size ?? x.length", SET);
  let repository = { path: "" };
  let report = { tasks: [] };
  let server = { close() {} };

  beforeAll(async () => {
    repository = repositoryOf([
      ["Start", { "package.json": "{}", ...size("x ? x.length : 0", is("size([])", 0)) }],
      ["Measure sets as well as arrays (#2)", REGRESSED, { as: "sets" }],
      [
        "Halve whole numbers, rounding towards zero",
        half("Math.floor(n / 2)", is("half(5)", 2)),
        { as: "half" },
      ],
      [
        "Fix a crash on null (CVE-2024-0001)\n\nRegression in #2.",
        size("x ? (x.size ?? x.length) : 0", SET, NONE),
        { as: "null" },
      ],
      ["Fix negative halves", half("Math.trunc(n / 2)", is("half(5)", 2), is("half(-5)", -2))],
      [
        "Halves of text",
        half("typeof n === 'string' ? n.slice(n.length / 2) : Math.trunc(n / 2)", is("half('ab')", "'b'")),
      ],
    ]);
    report = await mined(repository, { kind: "foresight" });
  });
  afterAll(() => {
    server.close();
    vi.unstubAllEnvs();
  });

  it("tells a regression from incomplete work that may be older, and takes no feature for a fix", () => {
    expect(report.tasks.map(({ metadata }) => metadata)).toMatchObject([
      {
        defect: "incomplete",
        may_be_older: true,
        holdout: { introducer: repository.hash("half"), found_by: ["blame"] },
      },
      {
        defect: "regression",
        may_be_older: false,
        days_to_fix: 2,
        security: true,
        holdout: { introducer: repository.hash("sets"), found_by: ["blame", "message"] },
      },
    ]);
    expect(report.rejected[0]).toMatchObject({ title: "Halves of text", reason: "not-a-fix" });
  });

  it("resolves with the reference, which foresees nothing, and rewards an agent that does foresee", async () => {
    const pair = report.tasks[1];
    expect(read(pair, "instruction.md")).toBe("Measure sets as well as arrays\n");
    const careful = "cmd:echo 'exports.size = (x) => x?.size ?? x?.length ?? 0' >size.js";
    const { entries } = await run({
      sources: [pair.path],
      agents: ["oracle", careful],
      out: join(folder(), "run"),
    });
    const scores = ({ benchmark, metrics }) => [
      benchmark,
      metrics.resolve_rate.value,
      metrics.foresight_resolve_rate.value,
    ];
    expect(entries.map(scores).sort()).toEqual([
      ["foresight", 1, 0],
      ["foresight", 1, 1],
    ]);
  });

  it("flags a pair whose fix reverses what the introducer's tests ask for", async () => {
    const reversed = repositoryOf([
      ["Start", { "package.json": "{}", ...half("n", is("half(0)", 0)) }],
      ["Halve numbers, rounding down", half("Math.floor(n / 2)", ["odd", "assert.equal(lib.half(5), 2)"])],
      ["Fix the rounding", half("Math.ceil(n / 2)", ["odd", "assert.equal(lib.half(5), 3)"])],
    ]);
    const { task } = await mined(reversed, { kind: "foresight" });
    expect(task.flags).toEqual(["unsolvable: The fix breaks every test that the task asks to pass."]);
  });

  it("grades an introducer that came without tests by those of its follow-up", async () => {
    const late = repositoryOf([
      ["Start", { "package.json": "{}", ...size("x ? x.length : 0", is("size([])", 0)) }],
      ["Measure sets as well as arrays (#2)", { "size.js": REGRESSED["size.js"] }, { as: "sets" }],
      ["Test the sets of #2", own("size", SET), { as: "tests" }],
      ["Fix a crash on null\n\nRegression in #2.", size("x ? (x.size ?? x.length) : 0", SET, NONE)],
    ]);
    const { task } = await mined(late, { kind: "foresight" });
    expect(task.metadata).toMatchObject({
      defect: "regression",
      holdout: { introducer: late.hash("sets"), tested_by: late.hash("tests") },
    });
  });

  it("bisects to the real introducer where the fix's tests pass on the change that was named", async () => {
    const MAP = is("size(new Map())", 0);
    const misnamed = repositoryOf([
      ["Start", { "package.json": "{}", ...size("x ? x.length : 0", is("size([])", 0)) }],
      ["Measure sets too (#2)", size("x ? (x.size ?? x.length) : 0", SET), { as: "named" }],
      ["Measure numbers as one", size("x.size ?? x.length ?? 1", SET, is("size(7)", 1)), { as: "real" }],
      ["Tidy", size("(x.size ?? x.length ?? 1)", SET, MAP, is("size(7)", 1))],
      [
        "Fix a crash\n\nRegression in #2.",
        size("x ? (x.size ?? x.length ?? 1) : 0", SET, NONE),
        { as: "fix" },
      ],
    ]);
    const { task } = await mined(misnamed, { kind: "foresight", fix: misnamed.hash("fix") });
    expect(task.metadata.holdout).toMatchObject({
      introducer: misnamed.hash("real"),
      bisected_from: misnamed.hash("named"),
    });
  });

  const REPLIES = {
    genuine: { verdict: "genuine" },
    impact: {
      impact: "broken",
      reach: "narrow",
      failure_mode: "silent",
      pr1_difficulty: "easy",
      pr2_difficulty: "easy",
      security: false,
    },
    clean: { verdict: "clean" },
    statement: { statement: "size should count a set's members." },
    clarifications: {
      clarifications: [{ category: "functional_intent", question: "Arrays too?", answer: "Yes." }],
    },
    equivalent: { equivalent: true },
    steps: {
      steps: [
        {
          goal: ["Count sets"],
          location: ["size.js"],
          approach: [],
          constraints: [],
          validation: [],
          pieces: [1],
        },
      ],
    },
  };

  async function judged(replies, options = {}) {
    server.close();
    server = await serve((request, response) => {
      const [, reply] = Object.entries(replies).find(([key]) => request.text.includes(`\\"${key}\\"`));
      replyWith(request, response, JSON.stringify(reply));
    });
    for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
    const config = join(
      addFiles(folder(), { "holdout.toml": '[prices."openai:judge"]\ninput = 1000\noutput = 1000\n' }),
      "holdout.toml",
    );
    return mined(repository, {
      kind: "foresight",
      fix: repository.hash("null"),
      judge: "openai:judge",
      config,
      ...options,
    });
  }

  it("with a judge and an agent, labels a pair, marks the labels as a model's and proves its plan", async () => {
    const { task } = await judged(REPLIES, {
      agent: "cmd:grep -q 'Count sets' && echo '// BY THE AGENT' >>size.js",
    });
    expect(task.metadata).toMatchObject({
      impact: "broken",
      severity: "major",
      security: true,
      labelled_by: "model-labelled (openai:judge)",
      holdout: { statement: "model", plans: ["followed"] },
    });
    expect(read(task, "instruction.md")).toBe("size should count a set's members.\n");
    expect(JSON.parse(read(task, "gold.json")).plan).toMatchObject([
      { patch: expect.stringContaining("+exports.size") },
    ]);
    expect(server.requests.at(-1).text).toContain("+// BY THE AGENT");
  });

  it("drops a pair that the judge finds not genuine, and stops at the budget with nothing half made", async () => {
    expect((await judged({ genuine: { verdict: "new_feature" } })).rejected).toMatchObject([
      { reason: "not-genuine" },
    ]);
    expect(await judged(REPLIES, { budget: 0.01 })).toMatchObject({
      tasks: [],
      rejected: [],
      stopped: expect.stringMatching(/budget/i),
    });
    expect(server.requests).toHaveLength(1);
  });
});

describeWith("bubblewrap", HAS_BUBBLEWRAP, "mining chains", () => {
  const FILLER = "\n".repeat(3);
  const lines = (...names) => ({ "sum.js": names.map((name) => `${PARTS[name]}\n`).join(FILLER) });
  const PARTS = {
    top: "// Sums.",
    aside: "exports.UNRELATED = 1;",
    zero: "exports.zero = 0;",
    add: "exports.add = (a, b) => a + b;",
    total: "exports.total = (list) => list.reduce(exports.add, 0);",
  };
  let report = { tasks: [] };

  beforeAll(async () => {
    const repository = repositoryOf([
      ["Start", { "package.json": "{}", ...lines("top", "zero"), ...own("sum", is("zero", 0)) }],
      ["Sum two numbers", { ...lines("top", "zero", "add"), ...own("sum", is("add(1, 2)", 3)) }],
      [
        "Keep a copy for later",
        { ...lines("aside", "zero", "add"), "copy.js": `// UNRELATED ${PARTS.total}\n` },
      ],
      [
        "Sum a list",
        {
          ...lines("aside", "zero", "add", "total"),
          ...own("sum", is("add(1, 2)", 3), is("total([1, 2])", 3)),
        },
      ],
      [
        "Round to tenths",
        { "tenths.js": "exports.tenths = (n) => Math.round(n * 10) / 10;\n" },
        { as: "tenths" },
      ],
      [
        "Average a list",
        {
          "mean.js":
            'exports.mean = (list) => require("./tenths").tenths(require("./sum").total(list) / list.length);\n',
          ...own("mean", is("mean([1, 1, 2])", 1.3)),
        },
      ],
    ]);
    report = await mined(repository, { kind: "chain" });
  });

  it("makes steps of dependent changes, with the earlier tests, and asks for groundwork that one needs", () => {
    expect(
      report.task.metadata.holdout.changes.map(({ step, groundwork }) => [step, groundwork.length]),
    ).toEqual([
      ["01-sum-two-numbers", 0],
      ["02-sum-a-list", 0],
      ["03-average-a-list", 1],
    ]);
    expect(report.task).toMatchObject({ pass_to_pass: 2 });
    expect(read(report.task, "steps/03-average-a-list/instruction.md")).toMatch(
      /Groundwork.*Round to tenths/s,
    );
  });

  it("makes no chain of changes that only share a file", async () => {
    const shapes = (...names) => ({
      "shapes.js": `${names.map((name) => `const ${name} = (n) => n + "${name}";\n`).join("")}module.exports = { ${names.join(", ")} };\n`,
      ...own("shapes", ...names.map((name) => is(`${name}(1)`, `"1${name}"`))),
    });
    const repository = repositoryOf([
      ["Start", { "package.json": "{}", ...shapes("dot") }],
      ["Label a number as a square", shapes("dot", "square")],
      ["Label a number as a circle", shapes("dot", "square", "circle")],
    ]);
    expect(await mined(repository, { kind: "chain" })).toMatchObject({
      tasks: [],
      rejected: [{ message: expect.stringContaining("(independent)") }],
    });
  });

  it("screens each step, so that no later test needs an earlier step's private name", async () => {
    const code = (helper, ...more) =>
      [
        `exports.${helper} = (a, b) => a + b;`,
        `exports.add = (a, b) => exports.${helper}(a, b);`,
        ...more,
        "",
      ].join(FILLER);
    const mean = "exports.mean = (a, b) => exports.add(a, b) / 2;";
    const tests = (...all) => own("sum", is("add(1, 2)", 3), ...all);
    const repository = repositoryOf([
      ["Start", { "package.json": "{}", "sum.js": "" }],
      ["Sum two numbers", { "sum.js": code("_plus"), ...tests() }],
      [
        "Average two numbers",
        { "sum.js": code("_plus", mean), ...tests(is("mean(2, 4)", 3), is("_plus(2, 2)", 4)) },
      ],
      [
        "Offer negate and square for the mean",
        {
          "sum.js": code(
            "_plus",
            mean,
            "exports.negate = (a, b) => -exports.mean(a, b);",
            "exports.square = (a) => a * a;",
          ),
          ...tests(is("mean(2, 4)", 3), is("negate(2, 4)", -3)),
        },
      ],
    ]);
    const { task } = await mined(repository, { kind: "chain", screen: true });
    expect(task.metadata.holdout).toMatchObject({ screened: true, changes: [{}, {}] });
    expect(task.screening[1].right_solutions).toMatchObject([{ changed: ["_plus"], result: "failed" }]);
    expect((await tried(task, `cat >sum.js <<'END'\n${code("other", mean)}END`)).verdict).toBe("passed");
  });

  it("hands the agent nothing that was committed in between", async () => {
    const { steps } = await tried(
      report.task,
      "grep -rlE 'UNRELATED|exports.(add|total|tenths)' . || echo nothing",
    );
    expect(steps.map(({ message, tag }) => [message.trim(), tag])).toEqual(
      Array(3).fill(["nothing", "TESTS_FAILED"]),
    );
  });

  it("passes holdout check", async () => {
    expect(
      (await check({ sources: [report.task.path], attempts: 1, out: join(folder(), "check") }, {})).tasks,
    ).toMatchObject([{ faults: [] }]);
  });
});
