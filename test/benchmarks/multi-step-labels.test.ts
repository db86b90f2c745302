import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { inferLabels } from "../../src/benchmarks/multi-step/labels.ts";
import { loadTasks } from "../../src/index.ts";
import { folder, SHARED_DATA, steps } from "../support/files.ts";

const DATA = join(SHARED_DATA, "harbor-task-toml");

async function labelsOf({ name = "x", description = "", tags = [], author = "Klavis AI", metadata = "" }) {
  const task = `[task]\nname = "harbor/${name}"\ndescription = "${description}"\nauthors = [{ name = "${author}" }]`;
  const [{ labels }] = await loadTasks([
    steps([{}], `${task}\n[metadata]\ntags = ${JSON.stringify(tags)}\n${metadata}`),
  ]);
  return labels;
}

describe("Multi-step SWE's labels", () => {
  it.each([
    [
      { name: "db-multiversion", tags: ["go"] },
      { family: "feature-implementation", language: "go" },
    ],
    [
      { name: "vm-chain", description: "Python, written in C.", tags: ["python", "c"] },
      { family: "version-upgrade", language: "c" },
    ],
    [{ tags: ["framework-upgrade", "ruby", "javascript"] }, { family: "migration" }],
    [{ tags: ["simd"] }, {}],
    [{ name: "vm-chain", tags: ["c"], author: "Someone else" }, {}],
    [{ name: "vm-chain", metadata: 'family = "ours"' }, { family: "ours" }],
  ])("of %j are %j", async (task, labels) => {
    expect(await labelsOf(task)).toEqual(labels);
  });

  it.skipIf(!existsSync(DATA)).each([
    ["21-py-packaging-to-lockfiles", "migration", "python"],
    ["bitmagic-block-kernels", "optimization", "c++"],
    ["dwarf-debugger-version-chain", "version-upgrade", "java"],
    ["lua-vm-version-chain", "version-upgrade", "java"],
  ])("of the real %s, where ../shared/data has it, are %s and %s", (name, family, language) => {
    expect(inferLabels(folder({ "task.toml": readFileSync(join(DATA, `mswe-${name}.toml`)) }))).toEqual({
      family,
      language,
    });
  });
});
