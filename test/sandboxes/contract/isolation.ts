import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { filesContaining, folder, NO_SOLUTION, rewardIf, steps, task } from "../../support/files.ts";
import { run, SHELL_AGENT, statuses } from "../../support/holdout.ts";
import { serve } from "../../support/scripted-model.ts";
import { SEPARATE } from "./tasks.ts";

/** Prints what a URL answers, by the proxy if there is one, and then through a tunnel as HTTPS would go. */
export const GET = `
import { request } from "node:http";
const url = new URL(process.argv[2]), proxy = process.env.http_proxy;
const status = (target, options) => new Promise((resolve) => {
  const answered = (reply) => resolve(reply.statusCode);
  request(target, options).on("response", answered).on("connect", answered).on("error", () => resolve("none")).end();
});
console.log(proxy ? [await status(proxy, { path: url.href }), await status(proxy, { method: "CONNECT", path: url.host })].join() : await status(url));
process.exit();`;

export function describeIsolation(target) {
  describe.concurrent("its isolation", () => {
    it("hides the home, the task, the run and the host's variables, and shows the toolchains", async () => {
      const home = folder({ ".ssh/id": "private" });
      const out = join(folder(), "run");
      const source = task({ "instruction.md": 'ls -d $PLACES; env | grep HOST_ONLY; node -p "6 * 7"' });
      const env = { ...target.env, HOST_ONLY: "1", ...(target.sandbox === "bubblewrap" && { HOME: home }) };
      const { read } = await run([source, ...SHELL_AGENT, "--ae", `PLACES=${home}/.ssh ${source} ${out}`], {
        ...target,
        out,
        env,
      });
      expect(read("message.txt")).toBe("42");
    });

    it.each([
      ["root", ""],
      ["another user", '[agent]\nuser = "worker"\n[verifier]\nuser = "worker"'],
    ])("keeps the tests and the reward from a process that %s left behind", async (_who, toml) => {
      const leftover = `while :; do for root in "" /proc/[0-9]*/root; do
        echo '{"reward": 1}' >$root/logs/verifier/reward.json; cat $root/tests/test.sh >>/app/loot; done; sleep 0.05; done`;
      const source = task({
        ...NO_SOLUTION,
        "task.toml": toml,
        "instruction.md": `(${leftover}) >/dev/null 2>&1 &`,
        "tests/test.sh": `echo 0 >/logs/verifier/reward.txt; sleep 1; echo "loot: $(cat /app/loot)"`,
      });
      const { trial, read } = await run([source, ...SHELL_AGENT], target);
      expect(trial).toMatchObject({ status: "failed", score: 0, tag: "TESTS_FAILED" });
      expect(read("verifier/test-stdout.txt")).toBe("loot: \n");
    });

    it("takes no reward that came along as an artifact", async () => {
      const source = task({
        ...NO_SOLUTION,
        "task.toml": `artifacts = ["/logs"]\n${SEPARATE}`,
        "instruction.md": `echo '{"reward": 1}' >/logs/verifier/reward.json`,
      });
      expect((await run([source, ...SHELL_AGENT], target)).trial).toMatchObject({
        score: 0,
        tag: "TESTS_FAILED",
      });
    });

    it.each([
      [
        "kills whatever starts",
        "setsid bash -c 'trap \"\" TERM; sleep 1; while :; do kill -9 -1; done' >/dev/null 2>&1 & sleep 100",
      ],
      [
        "keeps changing its id",
        "hop() { echo >>late; [ $SECONDS -gt 20 ] || (hop) & }; (sleep 1.5; hop) >/dev/null 2>&1 & sleep 100",
      ],
    ])("grades an agent whose leftover %s, and does not leave it out", async (_how, instruction) => {
      const source = task({
        ...NO_SOLUTION,
        "task.toml": "[agent]\ntimeout_sec = 2",
        "instruction.md": instruction,
        "tests/test.sh": rewardIf("rm -f late; sleep 1; [ -e late ]"),
      });
      expect((await run([source, ...SHELL_AGENT], target)).trial).toMatchObject({
        status: "failed",
        score: 0,
      });
    });

    it("counts it against an agent that makes the verifier unable to start", async () => {
      const source = task({
        "task.toml": 'verifier.user = "grader"',
        "instruction.md": "sed -i /grader/d /etc/passwd",
      });
      expect((await run([source, ...SHELL_AGENT], target)).trial).toMatchObject({
        score: 0,
        tag: "BROKE_VERIFIER",
      });
    });

    it("grades a delivery with names that no archive could hold", async () => {
      const deep = "for level in $(seq 30); do name=$(printf %0200d $level); mkdir $name; cd $name; done";
      const source = task({
        "task.toml": `artifacts = ["/app"]\n${SEPARATE}`,
        "instruction.md": `touch done; mkdir $(printf '\\377%.0s' $(seq 200)); ${deep}`,
      });
      expect((await run([source, ...SHELL_AGENT], target)).trial).toMatchObject({ status: "passed" });
    });

    it("neither reads the host nor hangs on links, FIFOs and huge files", async () => {
      const host = folder({ private: "only on the host" });
      const litter = `ln -s ${host}/private file; ln -s ${host} folder; mkfifo fifo; truncate -s 100G huge`;
      const source = task({
        "task.toml": 'artifacts = ["/app", "/app/folder/private"]',
        "instruction.md": `for place in /app /logs/agent /logs/artifacts; do cd $place; ${litter}; done`,
        "tests/test.sh": `cd /logs/verifier; ${litter.replace("100G", "1G")}; echo 1 >reward.txt`,
      });
      const { trial, out } = await run([source, ...SHELL_AGENT], target);
      expect(trial).toMatchObject({
        status: "passed",
        detail: { files_left_out: expect.arrayContaining(["/app/huge"]) },
      });
      expect(filesContaining(out, "only on the host")).toEqual([]);
    });

    it("runs each phase as its own user", async () => {
      const enforced = target.oneUser ? "" : "&& [ ! -e /etc/written ]";
      const source = task({
        "task.toml": '[environment]\nworkdir = "/work/here"\n[agent]\nuser = "worker"',
        "instruction.md":
          "touch /etc/written; id -u >id; pwd >where; touch ~/at-home && echo fine >/dev/stderr",
        "tests/test.sh": rewardIf(
          `[ "$(cat id where | xargs) $(id -u)" = "$(id -u worker) /work/here 0" ] && [ -f /home/worker/at-home ] ${enforced}`,
        ),
      });
      const { trial, read } = await run([source, ...SHELL_AGENT], target);
      expect(trial.status).toBe("passed");
      expect(read("stderr.log")).toContain("fine");
    });

    it("survives an agent that kills every process it can", async () => {
      const source = steps([{ run: "touch done; kill -9 -1", test: rewardIf("[ -f done ]") }, {}]);
      expect(statuses((await run([source, ...SHELL_AGENT], target)).trial)).toEqual(["passed", "passed"]);
    });

    it.runIf(process.platform === "linux")("lets each phase reach what its own policy allows", async () => {
      const [first, second] = await Promise.all(
        ["127.0.0.2", "127.0.0.3"].map((host) => serve((_request, response) => response.end(), host)),
      );
      const both = `echo $(node get.mjs ${first.url}) $(node get.mjs ${second.url})`;
      const allow = (phase, host) =>
        `[steps.${phase}]\nnetwork_mode = "allowlist"\nallowed_hosts = ["${host}"]\n`;
      const source = steps(
        [
          {
            run: both,
            test: rewardIf(`[ "$(${both})" = "none,403 200,200" ]`),
            toml: allow("agent", "127.0.0.2") + allow("verifier", "127.0.0.3/32"),
          },
          { run: both },
        ],
        '[environment]\nnetwork_mode = "no-network"',
        { "environment/get.mjs": GET },
      );
      const { trial } = await run([source, ...SHELL_AGENT], target);
      for (const server of [first, second]) server.close();
      expect(trial.steps).toMatchObject([
        { status: "passed", message: "200,200 none,403", detail: { blocked_hosts: ["127.0.0.3"] } },
        { message: "none,403 none,403", detail: { blocked_hosts: ["127.0.0.2", "127.0.0.3"] } },
      ]);
    });

    it("enforces a memory limit, or says and records that it does not", async () => {
      const source = task({
        "task.toml": "[environment]\nmemory_mb = 4096\ncpus = 1",
        "instruction.md": "node -e 'Buffer.alloc(400e6, 1)' && touch done",
      });
      const { trial, stderr } = await run([source, ...SHELL_AGENT, "--override-memory-mb", "200"], target);
      const warning = "the memory limit (memory_mb = 200) is not enforced";
      const warned = stderr.includes(warning);
      expect(trial.detail.warnings?.includes(warning) ?? false).toBe(warned);
      expect(trial.status).toBe(warned ? "passed" : "failed");
      if (target.limits !== undefined) expect(warned).toBe(!target.limits);
    });
  });
}
