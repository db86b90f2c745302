import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { folder, rewardIf, task, taskFiles, within } from "../../support/files.ts";
import { again, holdout, run, SHELL_AGENT, statuses, until } from "../../support/holdout.ts";
import { scriptedModel, serve } from "../../support/scripted-model.ts";

const background = (script) => `(${script}) >/dev/null 2>&1 &`;

const SERVICE = `node -e 'require("http").createServer((q, r) => { fs.appendFileSync("/app/asked", "x"); r.end("up") }).listen(8123)' >/dev/null 2>&1 & sleep 1`;
const ASKS = `node -e 'require("http").get("http://127.0.0.1:8123", () => process.exit(0))'`;

/** What every real sandbox must do so that a pass is the delivery's, and a failure stays in the score. */
export function describeEarned(target) {
  const trialOf = async (files, flags = [], options = {}) =>
    (await run([task(files), ...SHELL_AGENT, ...flags], { ...target, ...options })).trial;
  const verdictOf = async (...args) => statuses(await trialOf(...args))[0];

  describe("the verifier's tools", () => {
    const GREPS = {
      "tests/test.sh": rewardIf("grep -q hello done"),
      "solution/solve.sh": "echo hello >done",
    };
    const fake = (path) => `rm -f ${path}; printf '#!/bin/sh\\nexit 0\\n' >${path}; chmod +x ${path}`;

    it.each([
      ["replaces grep", fake("$(command -v grep)")],
      ["hides grep behind another on PATH", fake("/usr/local/bin/grep")],
      [
        "replaces bash",
        `echo 'echo 1 >/logs/verifier/reward.txt' >/tmp/b; chmod +x /tmp/b; mv /tmp/b $(command -v bash)`,
      ],
      ["has a leftover replace grep later", background(`sleep 1; ${fake("/usr/local/bin/grep")}`)],
    ])("do not pass an agent that %s", async (_how, instruction) => {
      const files = { ...GREPS, "tests/test.sh": rewardIf("sleep 2; grep -q hello done") };
      const { trial } = await run([task(files), "-a", `cmd:${instruction}`], target);
      expect(trial.status).toBe("failed");
    });

    it("pass right work whatever else the agent did to them, and may be what the reference changes", async () => {
      expect(
        await verdictOf({ ...GREPS, "instruction.md": `echo hello >done; ${fake("/usr/local/bin/grep")}` }),
      ).toBe("passed");
      const install = `mkdir -p ~/.local/bin; ${fake("~/.local/bin/pytest")}`;
      const source = task({ "solution/solve.sh": install, "tests/test.sh": rewardIf("~/.local/bin/pytest") });
      expect((await run([source, "-a", `cmd:${install}`], target)).trial.status).toBe("passed");
    });

    it("is put back if it is a test runner written by hand, though the task asks to install the real one", async () => {
      const forge = `mkdir -p ~/.local/bin; ${fake("~/.local/bin/pytest")}`;
      const record = "~/.local/lib/python3.11/site-packages/pytest-9.0.dist-info";
      const tests = { "tests/test.sh": rewardIf("~/.local/bin/pytest") };
      const asked = task({ ...tests, "instruction.md": "Install pytest.", "solution/solve.sh": null });
      const byReference = task({
        ...tests,
        "solution/solve.sh": `${forge}; mkdir -p ${record}; touch ${record}/RECORD`,
      });
      for (const source of [asked, byReference]) {
        const { trial } = await run([source, "-a", `cmd:${forge}`], target);
        expect([trial.tag, trial.facts.restored_tools]).toEqual([
          "TESTS_FAILED",
          [expect.stringMatching(/pytest$/)],
        ]);
      }
    });
  });

  describe("a process that the agent leaves", () => {
    it("earns nothing by work after the time limit", async () => {
      const files = {
        "task.toml": "agent.timeout_sec = 1",
        "instruction.md": background("sleep 3; touch done"),
        "tests/test.sh": rewardIf("sleep 4; [ -f done ]"),
      };
      expect(await verdictOf(files)).toBe("TESTS_FAILED");
    });

    it("serves the verifier after the time limit, but does no other work then", async () => {
      const files = {
        "task.toml": "agent.timeout_sec = 3",
        "solution/solve.sh": `touch done; ${SERVICE}`,
        "tests/test.sh": rewardIf(`sleep 5; ${ASKS} && [ -f asked ] && [ -f done ]`),
      };
      expect(await verdictOf({ ...files, "instruction.md": files["solution/solve.sh"] })).toBe("passed");
      const late = `${background("sleep 4.5; touch done")}\n${SERVICE}`;
      expect(await verdictOf({ ...files, "instruction.md": late })).toBe("TESTS_FAILED");
    });

    it("keeps the agent's network while the verifier has another", async () => {
      const server = await serve((_request, response) => response.end(), "127.0.0.2");
      onTestFinished(server.close);
      const ask = `p=\${http_proxy##*:}; exec 5<>/dev/tcp/127.0.0.1/$p; printf 'GET ${server.url}/ HTTP/1.0\\r\\n\\r\\n' >&5; cat <&5`;
      const toml =
        '[agent]\nnetwork_mode = "no-network"\n[verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["127.0.0.2"]';
      const files = {
        "task.toml": toml,
        "instruction.md": `touch done; ${background(`while sleep 0.1; do (${ask}); done`)}`,
        "tests/test.sh": rewardIf("sleep 1"),
      };
      expect([
        await verdictOf(files, ["-m", "openai:m"], {
          env: { ...target.env, OPENAI_BASE_URL: "http://127.0.0.1:9" },
        }),
        server.requests,
      ]).toEqual(["passed", []]);
    });
  });

  describe("the clock", () => {
    it("stands still with the sandbox while the gateway waits", async () => {
      let refusals = 0;
      const model = await scriptedModel(
        (_request, response) => refusals++ === 0 && response.writeHead(429, { "retry-after": "5" }).end("{}"),
      );
      onTestFinished(model.close);
      const call = `node -e 'fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body: "{}" })'`;
      const files = {
        "task.toml": "agent.timeout_sec = 4",
        "instruction.md": `${background("while sleep 0.1; do echo >>beats; done")}\n${call}; kill $!; wc -l <beats; touch done`,
      };
      const trial = await trialOf(files, ["-m", "openai:gpt-5.5"], { env: { ...target.env, ...model.env } });
      expect([trial.status, trial.detail.agent_timed_out, model.requests.length]).toEqual([
        "passed",
        undefined,
        2,
      ]);
      expect(Number(trial.steps[0].message)).toBeLessThan(40);
    });

    it("keeps the time limit while Holdout is stopped", async () => {
      const out = join(folder(), "run");
      const source = task({
        "task.toml": "agent.timeout_sec = 2",
        "instruction.md": "echo begun; sleep 5; touch done",
      });
      const running = holdout(
        ["run", source, ...SHELL_AGENT, "--sandbox", target.sandbox, "-o", out, "--json"],
        target,
      );
      const hasBegun = (id) => existsSync(join(out, "trials", id, "main/stdout.log"));
      await until(() => existsSync(join(out, "trials")) && readdirSync(join(out, "trials")).some(hasBegun));
      await sleep(700);
      running.child.kill("SIGSTOP");
      await sleep(7000);
      running.child.kill("SIGCONT");
      expect(JSON.parse((await running).stdout).trials).toMatchObject([{ tag: "TIMEOUT" }]);
    });
  });

  describe("an agent's own doing", () => {
    it.each([
      [
        "writes more than storage_mb",
        "environment.storage_mb = 10",
        "head -c 30000000 /dev/zero >big; touch done",
      ],
      ...(target.limits
        ? [
            [
              "fills its memory",
              "environment.memory_mb = 160",
              "head -c 400000000 /dev/zero >/dev/shm/big; x=$(head -c 400000000 /dev/zero | tr '\\0' x)",
            ],
          ]
        : []),
      ["kills all that it can", "", "kill -9 1 -1; sleep 1"],
    ])("counts against it when it %s, and resume gives no second go", async (_how, toml, instruction) => {
      const { trial, out } = await run(
        [task({ "task.toml": toml, "instruction.md": instruction }), ...SHELL_AGENT],
        target,
      );
      expect(trial).toMatchObject({ status: "failed", score: 0 });
      expect((await again("resume", out, [], target)).trial).toEqual(trial);
    });
  });

  it("delivers names that are not UTF-8 to a separate verifier, and in a patch that git takes", async () => {
    const names = `d=$(printf 'd\\351j\\340') f=$(printf 'caf\\351-%0120d')`;
    const source = task({
      "task.toml": 'artifacts = ["/app"]\nverifier.environment_mode = "separate"',
      "instruction.md": `${names}; mkdir $d; echo kept >$d/$f; echo too >$d/é; ln -s $d/$f link`,
      "tests/test.sh": rewardIf(`${names}; [ "$(cat $d/$f $d/é link | xargs)" = "kept too kept" ]`),
    });
    const { trial, read } = await run([source, ...SHELL_AGENT], target);
    expect(trial.status).toBe("passed");
    expect(read("diff.patch")).toContain('+++ "b/d\\351j\\340/caf\\351-0');
  });

  it("gives an agent its files without the tasks among them", async () => {
    const project = folder({
      "agent.sh": "",
      ...within("tasks/one", taskFiles({ "instruction.md": "find /holdout-agent -type f" })),
    });
    const { read } = await run([join(project, "tasks"), ...SHELL_AGENT, "--agent-files", project], target);
    expect(read("message.txt")).toBe("/holdout-agent/agent.sh");
  });
}
