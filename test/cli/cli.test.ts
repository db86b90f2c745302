import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { AGENTS } from "../../src/agents/registry.ts";
import { BENCHMARKS } from "../../src/benchmarks/registry.ts";
import { CHECKOUT, folder, steps, task } from "../support/files.ts";
import { holdout, run, SHELL_AGENT, start, statuses, until } from "../support/holdout.ts";
import { HAS_BUBBLEWRAP, works } from "../support/needs.ts";
import { scriptedModel } from "../support/scripted-model.ts";
import { pathWith } from "../support/targets.ts";

const NO_SANDBOX = {
  PATH: pathWith({
    bwrap: "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
    docker: "echo 'Cannot connect to the Docker daemon' >&2; exit 1",
    podman: "exit 1",
  }),
};

describe.concurrent("bad input", () => {
  const compose = {
    "environment/Dockerfile": "FROM scratch",
    "environment/docker-compose.yaml": "services: { db: { image: db } }",
  };
  const onHost = (files, ...flags) => [
    task(files),
    "--sandbox",
    "host",
    ...(flags.length > 0 ? flags : ["-a", "nop"]),
  ];

  it.each([
    ["a missing source", ["nowhere", "-a", "nop"], "nowhere: there is no such file or folder"],
    ["a folder with no task", [folder(), "-a", "nop"], "there is no task here"],
    ["no agent", [task()], "No agent is named"],
    ["a misspelt agent", [task(), "-a", "claude_code"], 'Did you mean "claude-code"?'],
    ["a model with no provider", [task(), "-a", "codex", "-m", "gpt-5.5"], "as in openai:gpt-5.5"],
    ["a missing key", [task(), "-a", "codex"], "OPENAI_API_KEY is not set"],
    [
      "a pairing that cannot work",
      [task(), "-a", "codex", "-m", "anthropic/claude"],
      "speaks only the responses wire",
    ],
    ["a count of zero", [task(), "-a", "nop", "-k", "0"], "a whole number of 1 or more"],
    ["a variable with no value", [task(), "-a", "nop", "--ae", "NAME"], "Write NAME=VALUE"],
    ["a bare percentage", [task(), "-a", "nop", "--fail-under", "80"], "such as 80%"],
    [
      "an agent that cannot resume",
      [task(), "-a", "cmd:true", "--resume-trajectory"],
      "cannot resume a conversation",
    ],
    [
      "the oracle with no solution",
      onHost({ "solution/solve.sh": null }, "-a", "oracle"),
      "oracle needs solution/solve.sh",
    ],
    [
      "Windows",
      onHost({ "task.toml": 'environment.os = "windows"', "tests/test.bat": "" }),
      "it needs Windows",
    ],
    [
      "an image on the host",
      onHost({ "environment/Dockerfile": "FROM scratch" }),
      "the host cannot give it its image",
    ],
    ...(HAS_BUBBLEWRAP
      ? [
          [
            "a GPU in bubblewrap",
            [task({ "task.toml": "environment.gpus = 1" }), "-a", "nop", "--sandbox", "bubblewrap"],
            "cannot give it a GPU",
          ],
          [
            "a sidecar in bubblewrap",
            [task(compose), "-a", "nop", "--sandbox", "bubblewrap"],
            "sidecars (db)",
          ],
        ]
      : []),
  ])("such as %s ends with 2, and nothing runs", async (_what, args, message) => {
    const cwd = folder();
    const { status, stdout, stderr } = await holdout(["run", ...args], { cwd });
    expect(stderr).toContain(message);
    expect([status, stdout, readdirSync(cwd)]).toEqual([2, "", []]);
  });

  it("is one JSON document too, with --json", async () => {
    const { status, report } = await run([task({ "task.toml": "=" }), "-a", "nop"]);
    expect([status, report.errors]).toEqual([2, [expect.stringContaining("task.toml:1:")]]);
  });

  it("never lets a run into a folder of other files", async () => {
    const out = folder({ "thesis.tex": "" });
    expect((await run([task(), "-a", "nop"], { out })).status).toBe(2);
    expect(readdirSync(out)).toEqual(["thesis.tex"]);
  });

  it("names the run that was meant, when given the folder that holds it", async () => {
    const { out } = await run([task(), "-a", "nop"]);
    expect(await holdout(["report", join(out, "..")])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`such as ${out}`),
    });
  });
});

describe.concurrent("auto", () => {
  it("tries each sandbox, and says what to install instead of running unisolated", async () => {
    const { status, stderr } = await run([task(), "-a", "nop"], { sandbox: "auto", env: NO_SANDBOX });
    expect(status).toBe(2);
    expect(stderr).toMatch(
      /No sandbox works here.*bubblewrap: .*docker: .*Cannot connect to the Docker daemon/s,
    );
  });

  it("runs the demo on the host where bubblewrap is missing, and says so", async () => {
    const { status, stdout, stderr } = await holdout(["demo", "--json"], { env: NO_SANDBOX });
    expect([status, JSON.parse(stdout).trials[0].sandbox]).toEqual([0, "host"]);
    expect(stderr).toContain("there is no isolation");
  });
});

describe("the demo", () => {
  it("catches the short cut and the wrong speed-up, and prints what the README shows", async () => {
    const cwd = folder();
    const { status, stdout } = await holdout(["demo", "-o", "run"], { cwd });
    expect(status).toBe(0);
    expect(stdout).toMatch(/run \S+ -a claude-code\n$/);

    const { trials } = JSON.parse((await holdout(["report", "run", "--json"], { cwd })).stdout);
    const hasty = (name) =>
      trials.find(({ task, agent }) => task === `demo/${name}` && agent === "scripted:hasty");
    expect(statuses(hasty("ledger"))).toEqual([
      "passed",
      "passed",
      "TESTS_FAILED",
      "TESTS_FAILED",
      "TESTS_FAILED",
    ]);
    expect(hasty("pairs").steps[1]).toMatchObject({
      score: 0,
      detail: { correctness: 0 },
      message: expect.stringMatching(/^Done/),
    });

    const withoutTimes = (text) => text.replace(/\d+\.\ds/g, "TIME").replace(/ +/g, " ");
    const tables = withoutTimes(stdout.split("\nWhat went wrong")[0]);
    expect(withoutTimes(readFileSync(join(CHECKOUT, "README.md"), "utf8"))).toContain(tables);
  });
});

describe.concurrent("run", () => {
  it("crosses agents, models and attempts, and leaves out what cannot pair", async () => {
    const model = await scriptedModel();
    const args = [
      task(),
      "-a",
      "cmd:echo $HOLDOUT_MODEL",
      "-a",
      "nop",
      "-m",
      "openai:a/b",
      "-m",
      "anthropic/c:d",
      "-k",
      "2",
    ];
    const { report, stderr } = await run(args, { env: model.env }).finally(model.close);
    expect(report.entries.map(({ model, attempts }) => [model, attempts])).toEqual([
      ["openai:a/b", 2],
      ["anthropic:c:d", 2],
      [null, 2],
    ]);
    expect(report.trials.slice(0, 2).map(({ steps }) => steps[0].message)).toEqual(["a/b", "c:d"]);
    expect(stderr.match(/^\[\d\/6\] failed/gm)).toHaveLength(6);
    expect(stderr).not.toContain("\x1b");
  });

  it("exits with 0 whatever the score, and with 1 below --fail-under", async () => {
    const { status, out, report } = await run([task(), "-a", "nop"]);
    expect(status).toBe(0);
    const again = await holdout(["report", out, "--json", "--fail-under", "50%"]);
    expect([again.status, JSON.parse(again.stdout)]).toEqual([1, report]);
    expect(again.stderr).toContain("the pass_rate of nop is 0%");
  });

  it("gives a cmd: agent its own files, and says that its spend is unknown", async () => {
    const files = pathWith({ mine: "touch done" }).split(":")[0];
    const { trial, report } = await run([task(), "-a", "cmd:mine", "--agent-files", files], {
      sandbox: HAS_BUBBLEWRAP ? "bubblewrap" : "host",
    });
    expect(trial).toMatchObject({ status: "passed", cost_usd: null, usage: { input_tokens: null } });
    expect(report.entries[0].metrics.cost.value).toBeNull();
  });

  it("stops on Ctrl-C with its finished steps kept, and admits no second writer meanwhile", async () => {
    const marks = folder();
    const source = steps([
      { run: `echo >>${marks}/first` },
      { run: `[ -f ${marks}/second ] || { touch ${marks}/second; sleep 100; }` },
    ]);
    const out = join(marks, "run");
    const running = holdout(["run", source, ...SHELL_AGENT, "--sandbox", "host", "-o", out, "--json"]);
    await until(() => existsSync(join(marks, "second")));
    expect((await run([source, "-a", "nop"], { out })).stderr).toContain(
      `process ${running.child.pid} is running here`,
    );

    running.child.kill("SIGINT");
    const { status, stdout } = await running;
    expect([
      status,
      JSON.parse(stdout).trials[0].status,
      JSON.parse(stdout).entries[0].metrics.solve_rate.n,
    ]).toEqual([1, "unfinished", 0]);
    expect((await run([source, ...SHELL_AGENT], { out })).trial.status).toBe("passed");
    expect(readFileSync(join(marks, "first"), "utf8")).toBe("\n");
  });

  it.runIf(works("script --version"))(
    "shows live progress in a terminal, where an agent's text stays text",
    async () => {
      const source = task({ "instruction.md": "sleep 1; printf '\\033[31mred'" });
      const command = `"$NODE" "$MAIN" run ${source} -a 'cmd:bash' -k 2 -n 1 --sandbox host`;
      const env = {
        TERM: "xterm",
        NO_COLOR: "1",
        NODE: process.execPath,
        MAIN: join(CHECKOUT, "dist/cli/main.js"),
      };
      const { stdout } = await start(["script", "-qc", command, "/dev/null"], { env });
      expect(stdout).toMatch(/1\/2 done · 1 running · 0 passed · spend unknown · about \S+ left/);
      expect(stdout).toContain('The agent said: "[31mred"');
    },
  );
});

describe.concurrent("list", () => {
  it("shows what is on offer", async () => {
    const { benchmarks, agents } = JSON.parse((await holdout(["list", "--json"])).stdout);
    expect(benchmarks.map(({ name }) => name)).toEqual(BENCHMARKS.map(({ name }) => name));
    expect(agents.map(({ name }) => name)).toEqual([
      ...AGENTS.map(({ name }) => name),
      "cmd:COMMAND",
      "acp:COMMAND",
    ]);
  });

  it("shows the tasks in a source", async () => {
    const { stdout } = await holdout(["list", join(CHECKOUT, "examples/tasks")]);
    expect(stdout).toMatch(/demo\/ledger +multi-step +5 +50m00s +machine +no-network +shared/);
  });
});
