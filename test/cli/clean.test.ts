import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { addFiles, folder, rewardIf, steps, task } from "../support/files.ts";
import { again, holdout, run, SHELL_AGENT, statuses, until } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";
import { journalOf } from "../support/runs.ts";

describeWith("bubblewrap", HAS_BUBBLEWRAP, "clean", () => {
  const sandbox = "bubblewrap";
  const newCache = () => ({ HOLDOUT_CACHE: join(folder(), "cache") });
  const clean = async (env, ...flags) =>
    JSON.parse((await holdout(["clean", "--json", ...flags], { env })).stdout);
  const rootsIn = (env) => readdirSync(join(env.HOLDOUT_CACHE, "roots"));

  it.concurrent("frees what only a deleted run used, and objects that no event names, and a regrade still works", async () => {
    const env = newCache();
    const source = steps([{ run: "echo new >given", test: rewardIf('[ "$(cat given)" = new ]') }], "", {
      "environment/given": "old",
    });
    const kept = await run([source, ...SHELL_AGENT], { sandbox, env });
    const needed = rootsIn(env);
    rmSync((await run([task({ "environment/other": "" }), "-a", "nop"], { sandbox, env })).out, {
      recursive: true,
    });
    const own = [
      "datasets/fetched/data",
      "tasks/mine/task.toml",
      "agents/mine.py",
      "uses/notes.txt",
      "scratch/draft",
    ];
    addFiles(env.HOLDOUT_CACHE, Object.fromEntries(own.map((path) => [path, ""])));

    const planned = await clean(env, "--dry-run");
    expect(rootsIn(env)).toHaveLength(needed.length + 1);
    // The original of the changed file was stored for the diff alone.
    expect(planned).toMatchObject({
      cache: { entries: [expect.stringMatching(/^roots\//)] },
      runs: [{ run: kept.out, files: 1, bytes: 3 }],
    });
    expect(await clean(env)).toEqual({ ...planned, dry_run: false });
    expect(rootsIn(env)).toEqual(needed);

    await clean(env, "--all");
    expect([rootsIn(env), own.filter((path) => !existsSync(join(env.HOLDOUT_CACHE, path)))]).toEqual([
      [],
      [],
    ]);
    expect(statuses((await again("regrade", kept.out, ["--all"], { env })).trial)).toEqual(["passed"]);
  });

  it.concurrent("leaves a run that is going on alone, even with --all", async () => {
    const [env, out] = [newCache(), join(folder(), "run")];
    const source = steps([{}, { run: "sleep 60" }]);
    const running = holdout(["run", source, ...SHELL_AGENT, "--sandbox", sandbox, "-o", out], { env });
    await until(() => journalOf(out).includes('"probed"'));
    const { stdout, stderr } = await holdout(["clean", "--all"], { env });
    running.child.kill("SIGINT");
    await running;
    expect([stdout, stderr]).toEqual([
      "There is nothing to free.\n",
      expect.stringContaining("is running here"),
    ]);
  });
});
