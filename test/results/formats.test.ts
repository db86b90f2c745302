import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { BENCHMARKS } from "../../src/benchmarks/registry.ts";
import { report } from "../../src/index.ts";
import { csvReport } from "../../src/results/report/csv.ts";
import { junitReport } from "../../src/results/report/junit.ts";
import { markdownReport } from "../../src/results/report/markdown.ts";
import { renderReport } from "../../src/results/report/terminal.ts";
import { folder } from "../support/files.ts";
import { holdout, start } from "../support/holdout.ts";
import { works } from "../support/needs.ts";
import { scores, table } from "../support/tables.ts";

const HOSTILE = '=a|<b>\x1b[2J"&]]>[x](y) @all';

describe("text from tasks and agents", async () => {
  const rows = [1, 0, null].map((score, index) => ({
    task: `${HOSTILE}${index}`,
    agent: HOSTILE,
    model: HOSTILE,
    variant: HOSTILE,
    score,
    cost: 0.5,
    note: `-${HOSTILE}`,
  }));
  const result = await report(
    [
      table(
        rows.map((row) => JSON.stringify(row)),
        "scores.jsonl",
      ),
    ],
    { benchmark: "harbor", by: ["note"] },
  );

  it("stays text in a terminal and in Markdown", () => {
    expect(renderReport(result, BENCHMARKS, (_style, text) => text)).not.toContain("\x1b");
    const markdown = markdownReport(result, BENCHMARKS);
    expect(markdown).toContain(String.raw`=a\|&lt;b&gt; \[2J"&amp;\]\]&gt;\[x\](y) @&#8288;all`);
    expect(markdown).not.toMatch(/[<>]|@all/);
  });

  it("runs as no formula in a spreadsheet, and the file reads back with the same figures", async () => {
    const csv = csvReport({ ...result, slices: undefined });
    expect(csv + csvReport(result)).not.toMatch(/(^|,)"?[=+@-]/m);
    const back = await report([table([csv])]);
    expect(back.entries[0].metrics).toEqual(result.entries[0].metrics);
    expect(back.trials[0].labels.note).toBe(`-${HOSTILE.replace("\x1b", "")}`);
  });

  it.runIf(works("python3 -V"))("leaves JUnit well-formed, with failures apart from errors", async () => {
    const script = `import sys, xml.etree.ElementTree as t
for case in t.parse(sys.argv[1]).iter("testcase"): print(case.get("name"), *[part.tag for part in case])`;
    const { stdout } = await start(["python3", "-c", script, table([junitReport(result)], "junit.xml")]);
    const name = HOSTILE.replace("\x1b", " ");
    expect(stdout).toBe(`${name}0\n${name}1 failure\n${name}2 error\n`);
  });
});

describe.concurrent("report -o", () => {
  const flags = ["--benchmark", "harbor", "-o"];

  it("takes the format from the file's name, and still prints the document with --json", async () => {
    const path = join(folder(), "new/out.md");
    const { status, stdout } = await holdout(["report", scores({ a: "10" }), ...flags, path, "--json"]);
    expect([status, JSON.parse(stdout).entries.length]).toEqual([0, 1]);
    expect(readFileSync(path, "utf8")).toContain("| a | 50% | 9.5% to 90.5% |");
  });

  it("never writes over what it reads", async () => {
    const source = scores({ a: "10" });
    const before = readFileSync(source, "utf8");
    const { status, stderr } = await holdout(["report", source, ...flags, source]);
    expect([status, readFileSync(source, "utf8")]).toEqual([2, before]);
    expect(stderr).toContain("the results are read from it");
  });
});
