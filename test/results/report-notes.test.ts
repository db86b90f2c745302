import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { harbor } from "../../src/benchmarks/harbor/index.ts";
import { parseThreshold, thresholdIn } from "../../src/cli/threshold.ts";
import { run } from "../../src/index.ts";
import { renderReport } from "../../src/results/report/terminal.ts";
import { folder, task } from "../support/files.ts";

describe("--fail-under", () => {
  it.each([
    ["0.8", "share", 0.8],
    ["80%", "share", 0.8],
    ["20", "points", 20],
    ["20%", "points", 20],
    ["5000", "dollars", 5000],
  ])("takes %s, for a headline in the unit %s, as %d", (text, unit, height) => {
    expect(thresholdIn(parseThreshold(text), "b", unit)).toBe(height);
  });

  it.each([
    ["80", "share", "such as 80%"],
    ["80%", "dollars", "Write a plain number"],
    ["120%", "points", "Write a share"],
  ])("refuses %s for the unit %s", (text, unit, advice) => {
    expect(() => thresholdIn(parseThreshold(text), "b", unit)).toThrow(advice);
  });
});

describe("a benchmark's table", () => {
  it("shows figures in their units, no empty column, and whose each note is", async () => {
    const metric = (value) => ({ value, ci: null, n: 1, excluded: 0 });
    const benchmark = {
      ...harbor,
      columns: ["marks", "paid", "absent"],
      units: { marks: "points", paid: "dollars" },
      metrics: () => ({ marks: metric(19.14), paid: metric(32_000), absent: metric(null) }),
      notes: ([{ status }]) => ["True of all.", `It ${status}.`],
    };
    const options = {
      sources: [task()],
      agents: ["oracle", "nop"],
      sandbox: "host",
      out: join(folder(), "run"),
    };
    const text = renderReport(
      await run({ ...options, benchmarks: [benchmark] }),
      [benchmark],
      (_style, words) => words,
    );
    expect(text).toMatch(/oracle +19\.1 .* \$32,000/);
    expect(text).not.toContain("absent");
    expect(text).toContain("  True of all.\n  oracle: It passed.\n  nop: It failed.\n");
  });
});
