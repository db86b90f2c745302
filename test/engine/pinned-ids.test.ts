import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { splitContext } from "../../src/engine/context.ts";
import { prepare } from "../../src/engine/plan/prepare.ts";
import { TomlFile } from "../../src/lib/parse/toml-file.ts";
import { CHECKOUT, folder, task } from "../support/files.ts";
import { foresightRow, jsonl, rpgRow, sweBenchRow } from "../support/patch-datasets.ts";

// A trial's id and its grading digests are hashes of its task. If an id changes, `resume` pays for that trial again
// in every stored run. If a grading digest changes, it grades the trial again. These values are those of 0.1.0.

const REPOSITORY = {
  base: "b0",
  pr1: "c1",
  pr2: "c2",
  diff: (_from, _to, path) => `--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-old\n+new\n`,
};

const MINED = {
  "task.toml": `[metadata.holdout]
format = 1
kind = "task"
environment = { tools = ["git"] }
[verifier]
environment_mode = "separate"
collect = [{ command = "git diff >/logs/artifacts/delivery.patch" }]`,
  "environment/workspace/build.sh": "git init\n",
  "environment/system/Dockerfile": "FROM debian\n",
};

const example = (path) => join(CHECKOUT, "examples", path);

const SAMPLES = {
  harbor: () => ({ sources: [example("tasks/slug")], agents: ["oracle", "cmd:true"] }),
  "multi-step": () => ({ sources: [example("tasks/ledger")], variants: ["base", "isolated-steps"] }),
  "limits and variables": () => ({
    sources: [task()],
    agents: ["claude-code@2.0.0"],
    models: ["anthropic:m"],
    maxTurns: 5,
    timeoutMultiplier: 2,
    agentEnv: { MODE: "fast", TOKEN: "dummy-token-1" },
  }),
  "agent files": () => ({ sources: [task()], agentFiles: folder({ "agent.sh": "true\n" }) }),
  mined: () => ({ sources: [task(MINED)] }),
  "swe-bench": () => ({ sources: [jsonl([sweBenchRow(REPOSITORY, "image")])] }),
  foresight: () => ({ sources: [jsonl([foresightRow(REPOSITORY, "image")])] }),
  "swe-rpg": () => ({ sources: [jsonl([rpgRow(REPOSITORY, "image")])] }),
  "swe-lancer": () => ({ sources: [example("swe-lancer/sample.json")], limit: 1 }),
  agentswe: () => ({
    sources: [example("commissions/ticket-routing")],
    runtimeModel: "openai:m",
    judges: ["openai:j"],
  }),
};

describe("a trial's id and grading digests", () => {
  it("stay as they were released, for every benchmark", async () => {
    // A commission's grading digest holds the place of its `evaluate` line, which differs from clone to clone.
    const { at } = TomlFile.prototype;
    vi.spyOn(TomlFile.prototype, "at").mockImplementation(function (key) {
      return at.call(this, key).replace(CHECKOUT, "");
    });
    const planned = {};
    for (const [name, sample] of Object.entries(SAMPLES)) {
      // A plan for a cluster needs no sandbox and no key on this machine.
      const options = { agents: ["cmd:true"], engine: "temporal", out: join(folder(), "run"), ...sample() };
      const { trials } = await prepare(...splitContext(options));
      planned[name] = trials.map(({ plan }) => [plan.id, plan.terms.content, ...plan.grading].join(" "));
    }
    expect(planned).toMatchInlineSnapshot(`
      {
        "agent files": [
          "task.cmd.1.4a468b969a e5f0272bbf705da4 423cc52bba13a08d",
        ],
        "agentswe": [
          "ticket-routing.cmd.1.eee821fc9d 3bf6627c226574d7 396e2f69dccc4eb4",
        ],
        "foresight": [
          "acme__calc-1.cmd.1.e8fc459934 99287f9e1b9e2f3c 1e3dfed5cb7aee0f",
        ],
        "harbor": [
          "slug.oracle.1.fa3b53ecfd 3512c0fec403ca01 4076eb8c9cade9d6",
          "slug.cmd.1.761bc5de7c 3512c0fec403ca01 4076eb8c9cade9d6",
        ],
        "limits and variables": [
          "task.claude-code-2-0-0.1.c5aaa455ae e5f0272bbf705da4 73f181e7b71210b8",
        ],
        "mined": [
          "task.cmd.1.69d1d0d118 90c9b817a24edc9b b224b1603b49b62d",
        ],
        "multi-step": [
          "ledger.cmd.1.982c57b94c 5a9b7acfecf5c70f e1876fec9d0085e6 02a6d20fb84c7c09 7a93d8a8d131df3f 892b42e556b773c9 9c33930216b35fd0",
          "ledger.cmd.1.31d0066d87 5a9b7acfecf5c70f e1876fec9d0085e6 02a6d20fb84c7c09 7a93d8a8d131df3f 892b42e556b773c9 9c33930216b35fd0",
        ],
        "swe-bench": [
          "acme__calc-1.cmd.1.7babcfa7c7 f2607c52d092aa4e 63feb8cdee01fd85",
        ],
        "swe-lancer": [
          "sample-search-order.cmd.1.273f03e77e dc9a4fdae9f62692 c650d16191c1c916",
        ],
        "swe-rpg": [
          "acme__calc-1.cmd.1.e1374c0da2 f98704d39879ef90 9fb40948b33ac0c4",
        ],
      }
    `);
  });
});
