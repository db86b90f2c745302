import { existsSync, readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { checkKeys } from "../../src/cli/doctor/keys.ts";
import { detectableDifference } from "../../src/lib/stats/power.ts";
import { seededRandom } from "../../src/lib/stats/random.ts";
import { Providers } from "../../src/models/providers.ts";
import { dryRun } from "../support/commands.ts";
import { folder, steps, task } from "../support/files.ts";
import { quiz, runHere, useServer } from "../support/gateway.ts";
import { holdout } from "../support/holdout.ts";
import { REAL_KEY, replyWith, serve } from "../support/scripted-model.ts";

const HALF_A_DOLLAR = '[prices."openai:m"]\ninput = 0\ncached = 0\noutput = 10000';
const answering = () => serve((request, response) => replyWith(request, response, "All done."));

describe("--dry-run", () => {
  it("prints the plan and what the machine lacks, and writes nothing", async () => {
    const cwd = folder();
    const source = task({
      "task.toml": "[agent]\ntimeout_sec = 3000\n[verifier]\ntimeout_sec = 600",
      "environment/Dockerfile": "FROM nowhere.test/a",
    });
    const flags = ["-a", "codex", "-a", "gemini", "-m", "openai:gpt-5.5", "-k", "4", "-n", "2", "--dry-run"];
    const planned = await holdout(["run", source, ...flags], {
      cwd,
      env: { DOCKER_HOST: `unix://${cwd}/none`, CONTAINER_HOST: `unix://${cwd}/none` },
    });
    expect([planned.status, readdirSync(cwd)]).toEqual([0, []]);
    for (const part of [
      "4 trials on 1 task",
      `build ${source}/environment`,
      "2h30m at worst",
      "unknown",
      "cannot detect any",
      "OPENAI_API_KEY is not set",
    ])
      expect(planned.stdout).toContain(part);
    expect(planned.stderr).toContain("Left out: gemini cannot use openai:gpt-5.5");
  });

  it("takes the cost from earlier runs, less what is already done, and calls no model", async () => {
    const server = useServer(await answering());
    const { given } = await runHere({ benchmarks: [quiz(2)], models: ["openai:m"], toml: HALF_A_DOLLAR });
    const larger = { ...given, benchmarks: [quiz(100)], agents: ["builtin", "nop"] };
    expect(await dryRun(larger, {})).toMatchObject({
      trials: 200,
      already_done: 2,
      cost_usd: 49,
      images: [],
      lacks: [],
    });
    const beside = await dryRun({ ...larger, out: `${given.out}-2`, models: ["openai:m", "openai:new"] }, {});
    expect([beside.cost_usd, ...beside.pairings.map(({ cost_usd }) => cost_usd)]).toEqual([
      null,
      50,
      null,
      0,
    ]);
    expect([server.requests.length, existsSync(`${given.out}-2`)]).toEqual([2, false]);
  });

  it("names a difference that a paired test finds about four times in five", () => {
    const [tasks, rounds, random] = [100, 2000, seededRandom(1)];
    const gap = detectableDifference(tasks);
    const found = Array.from({ length: rounds }, () => {
      const differences = Array.from(
        { length: tasks },
        () => (random() < 0.5 + gap / 2) - (random() < 0.5 - gap / 2),
      );
      const [sum, discordant] = [differences.reduce((a, b) => a + b), differences.filter(Boolean).length];
      return sum / Math.sqrt(discordant) > 1.96;
    }).filter(Boolean);
    expect(found.length / rounds).toBeCloseTo(0.8, 1);
  });
});

it("--smoke runs one step for each pairing, is marked as not comparable, and says what the budget buys", async () => {
  useServer(await answering());
  const named = (name, seconds) =>
    steps([{}, {}, {}], `[task]\nname = "a/${name}"\n[agent]\ntimeout_sec = ${seconds}`);
  const sources = [named("long", 900), named("short", 60), named("other", 600)];
  const { trials, entry } = await runHere({
    sources,
    agents: ["builtin", "nop"],
    models: ["openai:m"],
    toml: HALF_A_DOLLAR,
    smoke: true,
    attempts: 2,
    budget: 7,
  });
  expect(trials.map(({ task, steps }) => [task, steps.length])).toEqual(Array(2).fill(["a/short", 1]));
  expect(entry).toMatchObject({
    comparable: false,
    smoke: { cost_per_task_usd: 3, tasks: 3, budget_usd: 7, tasks_in_budget: 2 },
  });
});

describe("doctor", () => {
  it("tries each key that is set, for free, and names the variable to fix", async () => {
    const server = await serve(({ headers }, response) =>
      headers["x-api-key"]
        ? response.writeHead(401).end(`bad ${REAL_KEY}`)
        : response.writeHead(headers.authorization ? 200 : 404).end("{}"),
    );
    const closed = await serve(() => {});
    closed.close();
    const findings = await checkKeys(new Providers({ ...server.env, VLLM_BASE_URL: closed.url })).finally(
      server.close,
    );
    expect(findings.map(({ name, status, fix }) => [name, status, fix])).toEqual([
      ["openai", "ok", null],
      ["anthropic", "fault", "export ANTHROPIC_API_KEY=..."],
      ["google", "warning", null],
      ["vllm", "fault", `curl -i ${closed.url}`],
    ]);
    expect(server.requests.every(({ url }) => url.endsWith("/models"))).toBe(true);
    expect(JSON.stringify(findings)).not.toContain(REAL_KEY);
  });

  it("gives the command that mends each fault of a bare machine, and exits with 1", async () => {
    const cwd = folder({ "holdout.toml": '[agents.mine]\nextends = "nobody"' });
    const { status, stdout } = await holdout(["doctor", "--json"], { cwd, env: { PATH: folder() } });
    const { ok, checks } = JSON.parse(stdout);
    const broken = checks.filter((check) => check.status !== "ok");
    expect([status, ok, broken.filter(({ fix }) => !fix)]).toEqual([1, false, []]);
    expect(broken.map(({ name }) => name)).toEqual(
      expect.arrayContaining(["bubblewrap", "docker", "git", "codex", "mini-swe-agent", "mine"]),
    );
  });
});
