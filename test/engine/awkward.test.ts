import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ClaudeTranscript } from "../../src/agents/claude-code.ts";
import { linuxSandbox } from "../../src/sandboxes/linux/sandbox.ts";
import { parseTrajectory } from "../support/atif.ts";
import { folder, rewardIf, task, taskFiles, within } from "../support/files.ts";
import { run, SHELL_AGENT } from "../support/holdout.ts";
import { HAS_BUBBLEWRAP } from "../support/needs.ts";
import { scriptedModel } from "../support/scripted-model.ts";

const sandbox = HAS_BUBBLEWRAP ? "bubblewrap" : "host";

describe.concurrent("an awkward agent", () => {
  it("that commits, adds binary files and exits with 1 is graded on all of it", async () => {
    const commit =
      "git init -q; echo fixed >code; git add code; git -c user.name=a -c user.email=a@example.com commit -qm fix";
    const source = task({
      "task.toml": 'artifacts = ["/app"]\nverifier.environment_mode = "separate"',
      "instruction.md": `${commit}; printf '\\211PNG\\0\\377' >image; cp /bin/true tool; exit 1`,
      "tests/test.sh": rewardIf(
        `grep fixed code && ./tool && [ "$(od -An -tx1 image | xargs)" = "89 50 4e 47 00 ff" ]`,
      ),
    });
    const { trial, read } = await run([source, ...SHELL_AGENT], { sandbox });
    expect(trial.status).toBe("passed");
    expect(read("diff.patch")).toMatch(/\+fixed.*GIT binary patch/s);
  });

  it("that reads its input to the end gets a 300 KB instruction byte for byte", async () => {
    const instruction = `- "quoted" 'too' $(x) \`y\` ${"é".repeat(150_000)}!`;
    expect(
      (await run([task({ "instruction.md": instruction }), "-a", "cmd:cat"], { sandbox })).read(
        "message.txt",
      ),
    ).toBe(instruction);
  });

  it("that splits a character and prints a stray byte leaves valid JSON", async () => {
    const print = "printf '\\360\\237'; sleep 0.2; printf '\\231\\202 \\377'";
    const source = task({
      "instruction.md": print,
      "tests/test.sh": `${print}; echo 1 >/logs/verifier/reward.txt`,
    });
    const { trial, read } = await run([source, ...SHELL_AGENT], { sandbox });
    expect(trial.steps).toMatchObject([{ status: "passed", message: "🙂 \uFFFD" }]);
    expect(parseTrajectory(read("trajectory.json")).steps).toHaveLength(2);
  });

  it("whose child holds its output and ignores SIGTERM is stopped, and is a TIMEOUT", async () => {
    const source = task({
      "task.toml": "agent.timeout_sec = 1",
      "instruction.md": "(trap '' TERM; sleep 100) & sleep 100",
    });
    expect((await run([source, ...SHELL_AGENT], { sandbox })).trial.tag).toBe("TIMEOUT");
  });

  it("that makes a verifier write a huge or bottomless reward does not break the report", async () => {
    const write = (expression) => `node -e 'fs.writeFileSync("/logs/verifier/reward.json", ${expression})'`;
    const tasks = folder({
      ...within(
        "deep",
        taskFiles({ "tests/test.sh": write('`{"reward": 1, "a": ${"[".repeat(1e5)}${"]".repeat(1e5)}}`') }),
      ),
      ...within(
        "huge",
        taskFiles({ "tests/test.sh": write('JSON.stringify({ reward: 1, a: "x".repeat(2e6) })') }),
      ),
    });
    const { report } = await run([tasks, "-a", "nop"]);
    expect(report.trials).toMatchObject([
      { status: "passed" },
      { tag: "VERIFIER_ERROR", detail: { error: expect.stringContaining("at most 1 MiB") } },
    ]);
  });
});

it("closes a sandbox whose clean-up fails without an error that would hide the trial's own", async () => {
  const enclosure = {
    main: {},
    sidecars: new Map(),
    route: null,
    close: () => Promise.reject(new Error("busy")),
  };
  await expect(
    (await linuxSandbox(enclosure, { network: { mode: "no-network" }, resources: {} })).close(),
  ).resolves.toBeUndefined();
});

it("counts a reply of Claude Code once, though each of its blocks is an event", () => {
  const transcript = new ClaudeTranscript();
  const blocks = [
    { type: "thinking", thinking: "Hm." },
    { type: "text", text: "Looking." },
    { type: "tool_use", id: "t", name: "Bash", input: {} },
  ];
  for (const block of blocks)
    transcript.see({
      type: "assistant",
      message: { id: "same", content: [block], usage: { input_tokens: 100 } },
    });
  expect(transcript.report().actions).toMatchObject([
    { reasoning: "Hm.", text: "Looking.", tools: [{ id: "t" }] },
  ]);
});

describe.concurrent("files as people save them", () => {
  it("run the same with a byte-order mark, CRLF, and spaces and accents in every path", async () => {
    const files = taskFiles({
      "task.toml": '[environment]\nworkdir = "/app"\nmemory = "1G"\n',
      "environment/dé jà.txt": "",
    });
    const saved = Object.fromEntries(
      Object.entries(files).map(([name, text]) => [name, `\uFEFF${text.replaceAll("\n", "\r\n")}`]),
    );
    const root = folder(within("mes tâches/l'été 1", saved));
    const options = {
      sandbox,
      out: join(root, "résultats $x"),
      env: { HOLDOUT_CACHE: join(root, "ca che, é") },
    };
    const { report } = await run([join(root, "mes tâches"), "-a", "oracle", "-a", "nop"], options);
    expect(report.trials).toMatchObject([{ task: "l'été 1", status: "passed" }, { tag: "TESTS_FAILED" }]);
  });

  it("include holdout.toml, whose prices are used and whose slips are named", async () => {
    const model = await scriptedModel();
    const cwd = folder({
      "holdout.toml": '\uFEFF[prices."openai:own"]\r\ninput = 2\r\noutput = 10\r\ncachd = 1\r\n',
    });
    const ask = `cmd:node -e 'fetch(process.env.OPENAI_BASE_URL + "/responses", { method: "POST", body: "{}" })'`;
    const { trial, stderr } = await run([task(), "-a", ask, "-m", "openai:own"], {
      cwd,
      env: model.env,
    }).finally(model.close);
    expect(trial.cost_usd).toBeCloseTo(
      (model.sent.input_tokens * 2 + model.sent.output_tokens * 10) / 1e6,
      12,
    );
    expect(stderr).toMatch(/holdout\.toml:4: .*cachd is not a known key.*Did you mean "cached"/);

    const broken = await run([task(), "-a", "nop"], {
      cwd: folder({ "holdout.toml": '[prices."openai:own"]\ninput = "$2"\noutput = 1' }),
    });
    expect([broken.status, broken.stderr]).toEqual([2, expect.stringContaining("holdout.toml:2:")]);
  });
});
