import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parseTrajectory } from "../../support/atif.ts";
import {
  filesBelow,
  filesContaining,
  folder,
  NO_SOLUTION,
  rewardIf,
  steps,
  task,
  within,
} from "../../support/files.ts";
import { run, SHELL_AGENT, statuses } from "../../support/holdout.ts";
import { REAL_KEY, scriptedModel } from "../../support/scripted-model.ts";

export const SEPARATE = '[verifier]\nenvironment_mode = "separate"\n';

/** Asks both wires through the variables that their SDKs read, and prints its own variables. */
const ASK_MODELS = `
const { env } = process;
const post = (url, body) => fetch(url, { method: "POST", body: JSON.stringify(body) }).then((reply) => reply.text());
await post(env.OPENAI_BASE_URL + "/chat/completions", { model: "gpt-5.5", stream: true });
await post(env.ANTHROPIC_BASE_URL + "/v1/messages", { model: "claude-sonnet-4-6", stream: true });
console.log(JSON.stringify(env));`;

const ASK_ONCE = `
const reply = await fetch(process.env.OPENAI_BASE_URL + "/responses", { method: "POST", body: '{"model": "gpt-5.5"}' });
if (reply.ok) console.log("answered");`;

export function describeTasks(target) {
  describe.concurrent("a task in it", () => {
    it("passes with the reference solution and fails with none", async () => {
      const { report, status } = await run([task(), "-a", "oracle", "-a", "nop"], target);
      expect(report.trials).toMatchObject([
        { agent: "oracle", status: "passed", score: 1, tag: null, sandbox: target.sandbox },
        { agent: "nop", status: "failed", score: 0, tag: "TESTS_FAILED" },
      ]);
      expect(status).toBe(0);
    });

    it("keeps a diff that git applies, the logs, the final message and a trajectory", async () => {
      const files = { "edit.txt": "one\n", "old/gone.txt": "bye\n", "same.txt": "same\n" };
      const edits =
        "echo two >>edit.txt; rm -r old; printf '\\0\\377' >new.bin; echo note >/logs/agent/own.log";
      const source = task({
        ...within("environment", files),
        "instruction.md": `${edits}; echo oops >&2; echo Finished; exit 3`,
      });
      const { trial, read, path } = await run([source, ...SHELL_AGENT], target);

      const copy = folder(files);
      execFileSync("git", ["apply", path("diff.patch")], { cwd: copy });
      expect(readdirSync(copy).sort()).toEqual(["edit.txt", "new.bin", "same.txt"]);
      expect(readFileSync(join(copy, "edit.txt"), "utf8")).toBe("one\ntwo\n");
      expect(readFileSync(join(copy, "new.bin"))).toEqual(Buffer.from([0, 255]));
      expect(["message.txt", "stderr.log", "agent/own.log"].map((name) => read(name))).toEqual([
        "Finished",
        "oops\n",
        "note\n",
      ]);
      expect(parseTrajectory(read("trajectory.json")).steps.at(-1)).toMatchObject({
        source: "agent",
        message: "Finished",
      });
      expect(trial.detail.agent_exit_code).toBe(3);
    });

    it("carries the agent's own workspace through the steps, also after a failed one", async () => {
      const source = steps(
        [
          { run: "echo mine >work", test: rewardIf("false"), files: NO_SOLUTION },
          {
            run: "cat work given set-up >seen",
            test: rewardIf('[ "$(cat seen)" = "$(printf "mine\\ngiven\\nset")" ] && [ -f /tests/common ]'),
            files: { "workdir/given": "given\n", "workdir/setup.sh": "echo set >set-up" },
            toml: '[steps.healthcheck]\ncommand = "test -f set-up"',
          },
          {
            run: "ls /tests /solution /logs/verifier /logs/agent 2>&1 | grep -E 'test.sh|solve|reward' >found",
            test: rewardIf("[ ! -s found ]"),
          },
        ],
        "",
        { "tests/common": "" },
      );
      const { trial, read } = await run([source, ...SHELL_AGENT], target);
      expect(statuses(trial)).toEqual(["TESTS_FAILED", "passed", "passed"]);
      expect(read("diff.patch", "s2").match(/^\+\+\+ .*/gm)).toEqual(["+++ b/seen"]);
    });

    it("takes back the tests that a verifier copied into the workspace before the next step", async () => {
      const copies = "for name in new given own; do cp /tests/hidden $name; done";
      const source = steps(
        [
          {
            run: "echo mine >own",
            test: `${copies}; ${rewardIf("true").split("\n")[1]}`,
            files: { "tests/hidden": "the hidden test" },
          },
          { run: "cat new given own | xargs" },
        ],
        "",
        { "environment/given": "theirs\n" },
      );
      expect((await run([source, ...SHELL_AGENT], target)).trial.steps[1].message).toBe("theirs mine");
    });

    it("keeps a service up for the verifier and for later steps, with a port for each trial", async () => {
      const port = target.sandbox === "host" ? 0 : 8080;
      const server = `const fs = require("fs"), s = require("http").createServer((q, r) => { fs.appendFileSync("hits", "x"); r.end() });
        s.listen(${port}, "127.0.0.1", () => fs.writeFileSync("port", String(s.address().port)));`;
      const hit = `node -e 'fetch("http://127.0.0.1:" + process.argv[1])' "$(cat port)"`;
      const source = steps(
        [
          {
            run: "node server.cjs & echo $! >pid; until [ -s port ]; do sleep 0.1; done",
            test: rewardIf(`${hit} && [ "$(cat hits)" = x ] && kill -0 "$(cat pid)"`),
          },
          { run: hit, test: rewardIf('[ "$(cat hits)" = xx ]') },
        ],
        "[agent]\ntimeout_sec = 60",
        { "environment/server.cjs": server },
      );
      const { report } = await run([source, ...SHELL_AGENT, "-k", "2"], target);
      expect(report.trials.flatMap(statuses)).toEqual(Array(4).fill("passed"));
    });

    it("gives a separate verifier the artifacts, less what is excluded, and nothing else", async () => {
      const toml = `artifacts = [{ source = "/app/out", destination = "kept", exclude = ["./build", "*.o"] }, "/app/absent"]\n${SEPARATE}`;
      const work =
        "mkdir -p out/build out/src/build; touch out/build/x out/src/build/y out/src/z.o other /logs/artifacts/note; rm out/stale";
      const links = "ln -s src/build/y out/inner; ln -s ../../tests/test.sh out/outer; mkfifo out/fifo";
      const check =
        '[ "$(find /app/out /logs/artifacts ! -type d | sed "s|.*/||" | sort | xargs)" = "inner note y" ] && [ ! -e /app/other ]';
      const source = task({
        "task.toml": toml,
        "environment/out/stale": "",
        "instruction.md": `${work}; ${links}`,
        "tests/test.sh": rewardIf(check),
      });
      const { trial, path, read } = await run([source, ...SHELL_AGENT], target);
      expect(trial.status).toBe("passed");
      expect(
        ["kept/src/build/y", "kept/build", "logs/artifacts/note"].map((name) =>
          existsSync(path(`artifacts/${name}`)),
        ),
      ).toEqual([true, false, true]);
      expect(JSON.parse(read("artifacts/manifest.json")).map(({ status }) => status)).toEqual([
        "ok",
        "ok",
        "failed",
      ]);
    });

    it("grades what an agent left at its time limit, and nothing later", async () => {
      const limit = "[steps.agent]\ntimeout_sec = 1";
      const source = steps([
        { run: "touch early; sleep 60", test: rewardIf("[ -f early ]"), toml: limit },
        { run: "sleep 5; touch late", test: rewardIf("sleep 5; [ -f late ]"), toml: limit },
      ]);
      expect(statuses((await run([source, ...SHELL_AGENT], target)).trial)).toEqual(["passed", "TIMEOUT"]);
    });

    it("meters an agent's model calls with no network, and shows it no real key", async () => {
      const model = await scriptedModel();
      const source = task({
        "task.toml": '[environment]\nnetwork_mode = "no-network"',
        "environment/ask.mjs": ASK_MODELS,
      });
      const args = [source, "-a", "cmd:node ask.mjs", "-m", "openai:gpt-5.5", "--ae", `COPY=${REAL_KEY}`];
      const { trial, out, read } = await run(args, {
        ...target,
        env: { ...target.env, ...model.env },
      }).finally(model.close);

      const { calls, ...usage } = model.sent;
      expect(trial).toMatchObject({ usage, turns: 2 });
      expect(model.requests.map(({ headers }) => headers.authorization ?? headers["x-api-key"])).toEqual([
        `Bearer ${REAL_KEY}`,
        REAL_KEY,
      ]);
      expect(JSON.parse(read("message.txt"))).toMatchObject({
        OPENAI_API_KEY: "holdout-placeholder-key",
        COPY: "holdout-placeholder-key",
      });
      expect(filesContaining(out, REAL_KEY)).toEqual([]);
    });

    it("stores what changed once, not the workspace for each step", async () => {
      const big = 4_000_000;
      const source = steps(
        [{ run: `head -c ${big} /dev/urandom >/app/.venv` }, { run: "touch a" }, { run: "touch b" }],
        "",
        { "environment/big": randomBytes(3 * big) },
      );
      const { trial, out } = await run([source, ...SHELL_AGENT], target);
      const stored = filesBelow(out).reduce((sum, path) => sum + statSync(path).size, 0);
      expect(trial.status).toBe("passed");
      expect(stored).toBeGreaterThan(big);
      expect(stored).toBeLessThan(1.1 * big);
    });

    it("goes on from its last delivery when it is run again, with the files as they were", async () => {
      const marks = folder();
      const edits =
        "rm -r gone swap; echo file >swap; chmod +x edit; echo new >edit; ln -s edit link; echo $RANDOM$RANDOM";
      const source = steps(
        [
          { run: edits },
          {
            run: "node ask.mjs >reply",
            test: rewardIf(
              '[ -s reply ] && [ ! -e gone ] && [ -x edit ] && [ "$(cat swap link kept | xargs)" = "file new kept" ]',
            ),
          },
        ],
        "",
        within("environment", { "gone/a": "", "swap/b": "", edit: "old", kept: "kept", "ask.mjs": ASK_ONCE }),
      );
      const model = await scriptedModel();
      const attempt = (env) =>
        run([source, ...SHELL_AGENT, "-m", "openai:gpt-5.5"], {
          ...target,
          out: join(marks, "run"),
          env: { ...target.env, ...env },
        });

      const stopped = await scriptedModel();
      stopped.close();
      const first = await attempt(stopped.env);
      expect([first.status, ...statuses(first.trial)]).toEqual([1, "passed", "ADAPTER_ERROR"]);
      const second = await attempt(model.env).finally(model.close);
      expect([second.status, ...statuses(second.trial)]).toEqual([0, "passed", "passed"]);
      expect(second.trial.steps[0].message).toBe(first.trial.steps[0].message);
    });
  });
}
