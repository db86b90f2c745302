import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { seededRandom } from "../../src/lib/stats/random.ts";
import { folder, rewardIf, steps, task } from "../support/files.ts";
import { again, holdout, run, SHELL_AGENT, statuses, until } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, works } from "../support/needs.ts";
import { essence, journalOf } from "../support/runs.ts";

const sandbox = "bubblewrap";

describeWith("bubblewrap", HAS_BUBBLEWRAP, "a run in bubblewrap", () => {
  it("gives the report of an undisturbed run, 50 times, when killed at a random moment", {
    timeout: 900_000,
  }, async () => {
    const separate = 'verifier.environment_mode = "separate"\nartifacts = ["/app"]';
    const source = steps(
      [
        {
          run: "echo a >>log; rm given; echo first",
          test: rewardIf('[ "$(cat log)" = a ]'),
          toml: "min_reward = 1",
        },
        {
          run: "echo b >>log",
          test: rewardIf('[ "$(xargs <log)" = "a b" ] && [ ! -e given ]'),
          toml: separate,
        },
        { run: "echo c >>log", test: rewardIf("false") },
        { run: "sleep 1000 &", test: rewardIf('[ "$(xargs <log)" = "a b c" ]') },
      ],
      'environment.network_mode = "no-network"',
      { "environment/given": "" },
    );
    const env = { HOLDOUT_CACHE: join(folder(), "cache") };
    const args = [source, ...SHELL_AGENT, "-a", "nop", "-k", "2"];
    const calm = await run(args, { sandbox, env });
    const events = journalOf(calm.out).split("\n").length - 1;
    const random = seededRandom(1);

    for (let round = 0; round < 50; round++) {
      const out = join(folder(), "run");
      const running = holdout(["run", ...args, "--sandbox", sandbox, "-o", out], { env });
      // By progress, and then by chance, so that the moments cover the run on a machine of any speed.
      const lines = Math.floor(random() * (events + 1));
      await until(() => journalOf(out).split("\n").length > lines);
      await sleep(random() * (lines === 0 ? 800 : 60));
      running.child.kill("SIGKILL");
      await running;
      const finished = await (existsSync(join(out, "run.json"))
        ? again("resume", out, [], { env })
        : run(args, { sandbox, env, out }));

      expect(essence(finished.report), `round ${round}`).toEqual(essence(calm.report));
      expect(journalOf(out).match(/"delivered"/g)).toHaveLength(
        journalOf(calm.out).match(/"delivered"/g).length,
      );
    }
    await run([task(), "-a", "nop"], { sandbox, env });
    expect(readdirSync(join(env.HOLDOUT_CACHE, "scratch"))).toEqual([]);
    expect(String(execFileSync("ps", ["axww", "-o", "args"]))).not.toContain(env.HOLDOUT_CACHE);
  });

  it("stays under 200 MB while its agent prints 2 GB, and marks the cut", async () => {
    const probe = folder({
      "peak.cjs": 'process.on("exit", () => console.error(`peak ${process.resourceUsage().maxRSS}`));',
    });
    const source = task({
      "instruction.md": "yes 'a line of output' | head -c 2000000000; echo The end; touch done",
    });
    const { trial, stderr, read } = await run([source, ...SHELL_AGENT], {
      sandbox,
      env: { NODE_OPTIONS: `--require ${probe}/peak.cjs` },
    });
    expect(trial.status).toBe("passed");
    expect(Number(/peak (\d+)/.exec(stderr)[1])).toBeLessThan(200_000);
    expect(read("stdout.log").includes("bytes cut here]") && read("message.txt").endsWith("The end")).toBe(
      true,
    );
  });
});

describeWith(
  "root, to mount a small disk",
  process.getuid() === 0 && works("command -v mount"),
  "a run whose disk fills",
  () => {
    it("stores the turn under way, stops, and is resumed with no turn repeated", async () => {
      const [disk, marks] = [folder(), folder()];
      execFileSync("mount", ["-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]);
      onTestFinished(() => execFileSync("umount", [disk]));
      const turn = (name) => `echo ${name} >>${marks}/turns; echo ${name} >>work`;
      const source = steps([
        { run: turn("a") },
        { run: `${turn("b")}; cat /dev/zero >${disk}/filler` },
        { run: turn("c"), test: rewardIf('[ "$(xargs <work)" = "a b c" ]') },
      ]);

      const stopped = await run([source, ...SHELL_AGENT], { out: join(disk, "run") });
      expect([stopped.status, stopped.trial.status, stopped.stderr]).toEqual([
        1,
        "unfinished",
        expect.stringContaining("is full"),
      ]);
      rmSync(join(disk, "filler"));
      expect(statuses((await again("resume", stopped.out)).trial)).toEqual(["passed", "passed", "passed"]);
      expect(readFileSync(join(marks, "turns"), "utf8")).toBe("a\nb\nc\n");
    });
  },
);
