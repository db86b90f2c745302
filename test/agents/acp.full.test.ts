import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parseTrajectory } from "../support/atif.ts";
import { CHECKOUT, filesContaining, folder, rewardIf, steps, task } from "../support/files.ts";
import { run, statuses } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER, works } from "../support/needs.ts";
import { REAL_KEY, scriptedModel } from "../support/scripted-model.ts";

const OFFLINE = '[agent]\ntimeout_sec = 120\n[environment]\nnetwork_mode = "no-network"\n';

/** The recipes that the manual gives. */
const RECIPES = /```toml\n(\[agents\.qwen\].*?)```/s.exec(
  readFileSync(join(CHECKOUT, "docs/agents.md"), "utf8"),
)[1];

const TWO_STEPS = [
  {
    run: "First request.\nRUN<<echo one >log>>\nRUN<<echo boom; exit 3>>\n",
    test: rewardIf('[ "$(cat log)" = one ]'),
  },
  { run: "Second request.\nRUN<<echo two >>log>>\n", test: rewardIf('[ "$(xargs <log)" = "one two" ]') },
];

const IS_THERE = HAS_BUBBLEWRAP && HAS_DOCKER && works("npm view @github/copilot version");

describeWith("bubblewrap, Docker and the npm registry", IS_THERE, "the Agent Client Protocol", () => {
  it.concurrent.each(["qwen", "copilot"])("runs %s over two steps in one session", async (agent) => {
    const model = await scriptedModel();
    const { trial, read, out } = await run(
      [steps(TWO_STEPS, OFFLINE), "-a", agent, "-m", "openai:gpt-4.1", "--resume-trajectory"],
      { sandbox: "bubblewrap", env: model.env, cwd: folder({ "holdout.toml": RECIPES }) },
    ).finally(model.close);
    const { calls, ...usage } = model.sent;
    expect(statuses(trial)).toEqual(["passed", "passed"]);
    expect(trial).toMatchObject({ usage, turns: calls });
    expect(trial.detail.blocked_hosts).toBeUndefined();
    expect(read("message.txt", "s2")).toBe("All done.");
    expect(parseTrajectory(read("trajectory.json", "s1")).steps[2]).toMatchObject({
      tool_calls: [{ function_name: "execute", arguments: { command: "echo boom; exit 3" } }],
      observation: { results: [{ content: expect.stringMatching(/exit code:? 3/i) }] },
    });
    expect(model.requests.at(-1).text).toContain("First request");
    expect(model.requests.at(-1).text).not.toContain("<conversation>");
    expect(filesContaining(out, REAL_KEY)).toEqual([]);
  });

  it.concurrent.each([
    ["lingers", "docker", 120, null],
    ["hangs", "bubblewrap", 3, "TIMEOUT"],
  ])("stops an agent that %s, in %s", async (trait, sandbox, limit, tag) => {
    const files = folder({ "a.cjs": readFileSync(join(CHECKOUT, "test/fixtures/acp-agent.cjs")) });
    const source = task({
      "task.toml": `[agent]\ntimeout_sec = ${limit}\nuser = "worker"`,
      "tests/test.sh": rewardIf("[ -f done ] && ! grep -q 'a[.]cjs' /proc/*/cmdline"),
    });
    const agent = ["-a", `acp:node /holdout-agent/a.cjs ${trait}`, "--agent-files", files];
    const { trial, read } = await run([source, ...agent], { sandbox });
    expect([trial.tag, trial.detail.agent_exit_code]).toEqual([tag, undefined]);
    expect(read("trajectory.json")).toContain("Let me look.");
  });
});
