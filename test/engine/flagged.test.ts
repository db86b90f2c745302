import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { withoutFlagged } from "../../src/engine/plan/flagged.ts";
import { loadTasks } from "../../src/index.ts";
import { folder, taskFiles, within } from "../support/files.ts";
import { run } from "../support/holdout.ts";

describe("a flagged task", () => {
  const root = folder({
    ...within(
      "a-unfair",
      taskFiles({ "task.toml": '[metadata.holdout]\nflags = ["vague: It says too little."]\n' }),
    ),
    ...within("b-fair", taskFiles()),
  });

  it("is left out of a run before --limit counts, with the reason and the way to ask for it", async () => {
    const { report, stderr } = await run([root, "-a", "nop", "--limit", "1"]);
    expect(report.trials.map(({ task }) => task)).toEqual(["b-fair"]);
    expect(stderr).toMatch(/a-unfair is flagged .* says too little.* --flagged/);
  });

  it("runs when it is asked for by --flagged, its name or its folder, and not by a pattern", async () => {
    const tasks = (await loadTasks([root])).slice(0, 1);
    for (const asking of [
      { flagged: true },
      { include: ["a-unfair"] },
      { sources: [join(root, "a-unfair")] },
    ])
      expect(withoutFlagged(tasks, { sources: [root], ...asking })).toEqual(tasks);
    expect(() => withoutFlagged(tasks, { sources: [root], include: ["a-*"] })).toThrow("Add --flagged");
  });
});
