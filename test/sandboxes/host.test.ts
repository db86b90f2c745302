import { describe, expect, it } from "vitest";
import { task } from "../support/files.ts";
import { run } from "../support/holdout.ts";
import { describeContract } from "./contract/index.ts";

describe("the host sandbox", () => {
  describeContract({ sandbox: "host" });

  it("says that it isolates nothing, and records that", async () => {
    const { stderr, trial } = await run([task(), "-a", "nop"]);
    expect(stderr).toContain("there is no isolation");
    expect(trial.detail.warnings[0]).toContain("there is no isolation");
  });
});
