import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { report } from "../../src/index.ts";
import { SHARED_DATA } from "../support/files.ts";
import { scores, table } from "../support/tables.ts";

const read = (source, benchmark = "harbor", more = {}) => report([source], { benchmark, ...more });
const values = ({ metrics }) =>
  Object.fromEntries(Object.entries(metrics).map(([name, { value }]) => [name, value]));

describe("a table of scores", () => {
  const PLAIN = ["task,agent,score,cost,family", "t1,a,1,1.5,x", "t2,a,0.25,0.5,y"];

  it.each([
    ["a byte-order mark and CRLF", [`\ufeff${PLAIN.join("\r\n")}\r`]],
    [
      "semicolons and decimal commas",
      ["task;agent;score;cost;family", "t1;a;1,000;1,500;x", "t2;a;0,25;0,5;y"],
    ],
    [
      "a title, capitals and blank rows",
      ["Results of June,,,,", ",,,,", "TASK,Builder,SCORE,Cost,Family", PLAIN[1], "", ",,,,", PLAIN[2]],
    ],
    ["percentages, words and dollars", [PLAIN[0], "t1,a,TRUE,$1.50,x", " t2 , a ,25%,$0.50,y"]],
  ])("reads the same with %s", async (_what, lines) => {
    const brief = async (source) => (await read(source)).trials.map(({ run: _run, ...trial }) => trial);
    expect(await brief(table(lines))).toEqual(await brief(table(PLAIN)));
  });

  it("takes an accent that is typed in two ways for one name", async () => {
    const { trials } = await read(table(["task,agent,score", "caf\u00e9,a,1", "cafe\u0301,a,0"]));
    expect(trials.map(({ task, attempt }) => `${task} ${attempt}`)).toEqual(["café 1", "café 2"]);
  });

  it("joins steps into trials, counts repeats as attempts, and leaves an empty score unscored", async () => {
    const rows = ["t,a,1,1,2", "t,a,2,0,", "t,a,1,1,3", "t,a,2,1,4", "u,a,1,,"];
    const { trials, entries } = await read(table(["task,agent,step,score,cost", ...rows]), "multi-step");
    expect(trials.map(({ attempt, status, score, cost_usd }) => [attempt, status, score, cost_usd])).toEqual([
      [1, "failed", 0.5, 2],
      [2, "passed", 1, 7],
      [1, "error", null, null],
    ]);
    expect(entries[0].metrics.steps_passed).toMatchObject({ value: 0.75, excluded: 1 });
  });

  it.each([
    ["multi-step", { solve_rate: 0.5, steps_passed: null }],
    ["foresight", { resolve_rate: 0.5, foresight_resolve_rate: null, strict_resolve_rate: null }],
    ["swe-lancer", { accuracy: 0.5, earned: null, cost: null, false_done: null }],
  ])("leaves unknown what scores cannot tell of %s", async (benchmark, expected) => {
    expect(values((await read(scores({ a: "10" }), benchmark)).entries[0])).toMatchObject(expected);
  });

  it.each([
    ["no benchmark", PLAIN, /scores.csv: a table does not say which benchmark/, null],
    ["a missing column", ["task,agent,reward", "t,a,1"], /lacks score. It has task, agent, reward/],
    [
      "a score that is text",
      [PLAIN[0], PLAIN[1], "t2,a,good,,"],
      /scores.csv:3: score must be a number, but is "good"/,
    ],
    [
      "points for shares",
      [PLAIN[0], "t1,a,85,,"],
      /scores.csv:2: score is 85, but full marks in harbor are 1/,
    ],
    [
      "one attempt twice",
      ["task,agent,attempt,score", "t,a,1,1", "t,a,1,0"],
      /scores.csv:3: .* also at .*scores.csv:2/,
    ],
    ["no rows", [PLAIN[0]], /has no rows/],
  ])("with %s is refused by its place", async (_what, lines, message, benchmark = "harbor") => {
    await expect(report([table(lines)], { benchmark: benchmark ?? undefined })).rejects.toThrow(message);
  });
});

describe("slices and counts", () => {
  const source = table([
    "task,agent,model,step,score,Language",
    "t,a,m,1,1,go",
    "t,a,m,2,0,go",
    "u,a,m,1,0,",
    "u,a,m,2,0,",
    "t,b,m,1,1,go",
    "t,b,m,2,1,go",
    "u,b,m,1,1,",
    "u,b,m,2,0,",
    "u,oracle,,1,1,",
    "u,oracle,,2,1,",
  ]);
  const sliced = async (by) =>
    (await read(source, "multi-step", { by: [by] })).slices
      .filter(({ agent }) => agent !== "oracle")
      .map(({ value, agent, metrics }) => [value, agent, metrics.steps_passed.value]);

  it("split each agent's trials by a label or a step's number, and pool them by model", async () => {
    expect(await sliced("language")).toEqual([
      ["go", "a", 0.5],
      ["go", "b", 1],
      [null, "a", 0],
      [null, "b", 0.5],
    ]);
    expect(await sliced("step")).toEqual([
      ["1", "a", 0.5],
      ["1", "b", 1],
      ["2", "a", 0],
      ["2", "b", 0.5],
    ]);
    expect(await sliced("model")).toEqual([
      ["m", null, 0.5],
      [null, null, 1],
    ]);
    await expect(sliced("langauge")).rejects.toThrow('Did you mean "language"?');
  });

  it("name the tasks that nobody but the oracle solved", async () => {
    expect((await read(source, "multi-step")).benchmarks).toEqual([
      {
        benchmark: "multi-step",
        unsolved: ["u"],
        counts: { tasks: 2, unsolved_tasks: 1, trials: 4, zero_scores: 1 },
      },
    ]);
  });

  it("set optimizations against their starters", async () => {
    const rows = [12, 3, -40, 0].map((score, task) => `t${task},a,${score},Optimization`);
    const { entries } = await read(
      table(["task,builder,score,family", ...rows, "c,a,0,creation"]),
      "agentswe",
    );
    expect(entries[0].counts).toMatchObject({
      better_than_starter: 2,
      worse_than_starter: 1,
      equal_to_starter: 1,
      zero_scores: 2,
    });
  });
});

describe.skipIf(!existsSync(SHARED_DATA))("published results (skipped without ../shared/data)", () => {
  it("of AgentSWE give all 15 means", async () => {
    const results = join(SHARED_DATA, "agentswe/results");
    const { entries } = await read(join(results, "main_per_task.csv"), "agentswe");
    const means = readFileSync(join(results, "main_published_means.csv"), "utf8").trim().split("\n").slice(1);
    expect(means).toHaveLength(15);
    for (const [family, builder, mean] of means.map((line) => line.split(",")))
      expect(Math.abs(values(entries.find(({ agent }) => agent === builder))[family] - mean)).toBeLessThan(
        0.0501,
      );
  });

  it("in a Harbor job are read with their endings", async () => {
    const { trials } = await report([join(SHARED_DATA, "harbor-job")]);
    expect(trials.length).toBeGreaterThan(0);
    expect(trials.every(({ origin }) => origin === "job")).toBe(true);
    expect(trials.some(({ steps }) => steps[0].ending)).toBe(true);
  });
});
