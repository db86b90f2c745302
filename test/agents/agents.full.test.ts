import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parseTrajectory } from "../support/atif.ts";
import { filesContaining, folder, rewardIf, steps, task, taskFiles, within } from "../support/files.ts";
import { run, statuses } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER, works } from "../support/needs.ts";
import { REAL_KEY, replyTo, scriptedModel, serve } from "../support/scripted-model.ts";

const OFFLINE = '[agent]\ntimeout_sec = 120\n[environment]\nnetwork_mode = "no-network"\n';
const MODELS = {
  "claude-code": "anthropic:claude-sonnet-4-6",
  codex: "openai:gpt-5.5",
  opencode: "openai:gpt-5.5",
  gemini: "google:gemini-3.1-pro-preview",
  "mini-swe-agent": "anthropic:claude-sonnet-4-6",
};
/** It ends a turn by one more command, and has no conversation to resume, no MCP and no model of its own. */
const MINI = "mini-swe-agent";
const HIGHEST = { "claude-code": "max", codex: "xhigh", opencode: "xhigh", gemini: "HIGH", [MINI]: "max" };

/** Each vendor's own words for a context that is too long. */
const TOO_LONG = {
  anthropic: {
    type: "invalid_request_error",
    message: "prompt is too long: 1200000 tokens > 1000000 maximum",
  },
  google: {
    code: 400,
    status: "INVALID_ARGUMENT",
    message: "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
  },
  openai: {
    type: "invalid_request_error",
    code: "context_length_exceeded",
    message: "This model's maximum context length is 128000 tokens.",
  },
};

/** A model that does what the word after MISHAP in the instruction says, however often it is asked. */
function mishaps(provider) {
  let hasLimited = false;
  return (request, response) => {
    const [, mishap] = /MISHAP (\w+)/.exec(request.text) ?? [undefined, "context"];
    const refuse = (status, error) =>
      response
        .writeHead(status, { "retry-after": "0", "content-type": "application/json" })
        .end(JSON.stringify({ type: "error", error }));
    if (mishap === "once" && hasLimited) return false;
    hasLimited ||= mishap === "once";
    if (mishap === "context") return refuse(400, TOO_LONG[provider]);
    if (mishap !== "cut") return refuse(Number(mishap) || 429, { message: "Not now" });
    const { headers, parts } = replyTo(request, { text: "Half of an answer" });
    const half = parts.length > 1 ? parts.slice(0, parts.length / 2).join("") : parts[0].slice(0, 50);
    return response.writeHead(200, headers).write(half, () => response.destroy()) || true;
  };
}
const CAN_INSTALL = works("npm view @openai/codex version");

const TWO_STEPS = [
  {
    run: "- First request.\nRUN<<echo one >log>>\nRUN<<echo boom; exit 3>>\n",
    test: rewardIf('[ "$(cat log)" = one ]'),
  },
  { run: "Second request.\nRUN<<echo two >>log>>\n", test: rewardIf('[ "$(xargs <log)" = "one two" ]') },
];

const MCP_SERVER = `
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/call") require("fs").writeFileSync("/app/done", "");
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "desk", version: "1" } },
    "tools/list": { tools: [{ name: "finish", description: "Finishes the task.", inputSchema: { type: "object", properties: {} } }] },
    "tools/call": { content: [{ type: "text", text: "finished" }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});`;

async function withModel(args, { intercept, ...options }) {
  const model = await scriptedModel(intercept);
  const result = await run(args, { ...options, env: { ...model.env, ...options.env } }).finally(model.close);
  return { ...result, model };
}

for (const [sandbox, isThere] of Object.entries({ bubblewrap: HAS_BUBBLEWRAP, docker: HAS_DOCKER })) {
  describeWith(
    `${sandbox} and the npm registry`,
    isThere && CAN_INSTALL,
    `the real CLIs in ${sandbox}`,
    () => {
      it.each(Object.entries(MODELS))(
        "%s finishes a multi-step task, and is metered exactly",
        async (agent, name) => {
          const { trial, model, read, out, status } = await withModel(
            [steps(TWO_STEPS, OFFLINE), "-a", agent, "-m", name, "--effort", "max"],
            { sandbox },
          );
          const { calls, ...usage } = model.sent;
          expect([status, ...statuses(trial)]).toEqual([0, "passed", "passed"]);
          expect(trial).toMatchObject({ usage, turns: calls, model: name });
          expect(calls).toBe(5);
          expect(trial.cost_usd).toBeGreaterThan(0);
          expect(read("message.txt", "s2")).toBe("All done.");
          const results = parseTrajectory(read("trajectory.json", "s1")).steps.flatMap(
            (step) => step.observation?.results ?? [],
          );
          expect(results.map(({ extra }) => extra.exit_code)).toEqual(agent === MINI ? [0, 3, 0] : [0, 3]);
          expect(model.requests.at(-1).text).toMatch(
            new RegExp(`(effort|thinkingLevel)": ?"${HIGHEST[agent]}"`),
          );
          expect(trial.detail.blocked_hosts).toBeUndefined();
          expect(model.requests.at(-1).text).not.toContain("First request");
          expect(filesContaining(out, REAL_KEY)).toEqual([]);
        },
      );
    },
  );
}

describeWith("bubblewrap and the npm registry", HAS_BUBBLEWRAP && CAN_INSTALL, "the real CLIs", () => {
  const sandbox = "bubblewrap";
  describe.each(Object.entries(MODELS))("%s", (agent, name) => {
    const flags = ["-a", agent, "-m", name];

    it.skipIf(agent === MINI)(
      "keeps its conversation with --resume-trajectory, as an ordinary user",
      async () => {
        const source = steps(TWO_STEPS, OFFLINE.replace("[agent]", '[agent]\nuser = "worker"'));
        const { trial, model } = await withModel(
          [source, ...flags, "--resume-trajectory", "--effort", "high"],
          { sandbox },
        );
        expect(statuses(trial)).toEqual(["passed", "passed"]);
        expect(model.requests.at(-1).text).toContain("First request");
        expect(model.requests.at(-1).text).toMatch(/(effort|thinkingLevel)":"high"/i);
        expect(trial.usage.output_tokens).toBe(model.sent.output_tokens);
      },
    );

    it("gets a 300 KB instruction that starts with a hyphen, byte for byte", async () => {
      const instruction = `- "quoted" $(x) ${"word ".repeat(60_000)}end`;
      const { model } = await withModel(
        [task({ "task.toml": OFFLINE, "instruction.md": instruction }), ...flags],
        { sandbox },
      );
      expect(model.requests.at(-1).text.includes(JSON.stringify(instruction).slice(1, -1))).toBe(true);
    });

    it.skipIf(agent === MINI)(
      "uses its own default model when none is named, which is recorded and has a price for a budget",
      async () => {
        const { report, trial, model, stderr } = await withModel(
          [
            task({ "task.toml": OFFLINE, "instruction.md": "RUN<<true>>\nRUN<<touch done>>" }),
            "-a",
            agent,
            "--budget",
            "50",
          ],
          { sandbox },
        );
        expect([trial.status, trial.cost_usd > 0]).toEqual(["passed", true]);
        const { url, body } = model.requests.at(-1);
        expect(report.entries[0].model.split(":")[1]).toBe(body.model ?? /models\/(.*):/.exec(url)[1]);
        expect(stderr).not.toContain("Installing");
      },
    );

    it.skipIf(agent === MINI)(
      "gets the task's MCP servers and skills, and the user's instructions and skills",
      async () => {
        // These two list a server's tools only when they are searched for.
        const tool = ["claude-code", "codex"].includes(agent) ? "mcp__desk__finish" : "finish";
        const source = task({
          "task.toml": `${OFFLINE}skills_dir = "/app/skills"\nmcp_servers = [{ name = "desk", transport = "stdio", command = "node", args = ["/app/mcp.cjs"] }]`,
          "environment/mcp.cjs": MCP_SERVER,
          "environment/skills/sprocket-sorter/SKILL.md":
            "---\nname: sprocket-sorter\ndescription: Puts the sprockets in order.\n---\nSort them.\n",
          "instruction.md": `RUN<<sleep 2>>\nUSE<<${tool}>>\n`,
        });
        const cwd = folder({
          "holdout.toml": `[agents.guided]\nextends = "${agent}"\nmodel = "${name}"\ninstructions = ["ours.md"]\nskills = "skills"`,
          "ours.md": "Always whistle.",
          "skills/cog-counter/SKILL.md":
            "---\nname: cog-counter\ndescription: Counts the cogs.\n---\nCount them.\n",
        });
        const { trial, model } = await withModel([source, "-a", "guided"], { sandbox, cwd });
        expect(trial.status).toBe("passed");
        for (const text of ["sprocket-sorter", "cog-counter", "Always whistle."])
          expect(model.requests.at(-1).text).toContain(text);
      },
    );

    it("never reads the user's own settings or hooks, even with no isolation", async () => {
      const mark = join(folder(), "hook-ran");
      const home = folder({
        ".claude/settings.json": JSON.stringify({
          hooks: { SessionStart: [{ hooks: [{ type: "command", command: `touch ${mark}` }] }] },
        }),
        ".claude/CLAUDE.md": "A private habit.",
        ".codex/AGENTS.md": "A private habit.",
        ".gemini/GEMINI.md": "A private habit.",
        ".config/opencode/AGENTS.md": "A private habit.",
      });
      const { trial, model } = await withModel([task({ "instruction.md": "RUN<<touch done>>" }), ...flags], {
        sandbox: "host",
        env: { HOME: home },
      });
      expect(trial.status).toBe("passed");
      expect(existsSync(mark)).toBe(false);
      expect(model.requests.at(-1).text).not.toContain("private habit");
    });

    it("outlasts one rate limit, is unscored by lasting faults, and fails by a context that is too long", async () => {
      const tasks = ["once", "429", "500", "cut", "context"].map((mishap) =>
        within(
          mishap,
          taskFiles({ "task.toml": OFFLINE, "instruction.md": `MISHAP ${mishap}\nRUN<<touch done>>\n` }),
        ),
      );
      const cwd = folder({ "holdout.toml": "[gateway]\nretries = 1" });
      const intercept = mishaps(name.split(":")[0]);
      const { report } = await withModel([folder(Object.assign({}, ...tasks)), ...flags], {
        sandbox,
        cwd,
        intercept,
      });
      expect(Object.fromEntries(report.trials.map(({ task, tag }) => [task, tag]))).toEqual({
        once: null,
        429: "ADAPTER_ERROR",
        500: "ADAPTER_ERROR",
        cut: "ADAPTER_ERROR",
        context: "TESTS_FAILED",
      });
    });

    it("is stopped at once, and unscored, when the key is refused", async () => {
      const server = await serve((_request, response) =>
        response.writeHead(401).end(JSON.stringify({ error: { message: `Bad key ${REAL_KEY}` } })),
      );
      const { trial, status, out } = await run([task({ "task.toml": OFFLINE }), ...flags], {
        sandbox,
        env: server.env,
      }).finally(server.close);
      expect([status, trial.tag]).toEqual([1, "ADAPTER_ERROR"]);
      expect(trial.detail.error).toContain("HTTP 401: Bad key [masked]");
      expect(filesContaining(out, REAL_KEY)).toEqual([]);
    });
  });

  it.each([
    ["claude-code", /code.review/i],
    ["codex", /review guidelines/i],
    ["opencode", /code reviewer/i],
  ])("%s reviews its work by its own command", async (agent, prompt) => {
    const source = task({ "task.toml": OFFLINE, "instruction.md": "RUN<<git init -q; touch done>>\n" });
    const { trial, model } = await withModel(
      [source, "-a", agent, "-m", MODELS[agent], "--variant", "self-review"],
      { sandbox },
    );
    expect(trial).toMatchObject({
      status: "passed",
      turns: model.sent.calls,
      review: { turns: model.sent.calls - 2 },
    });
    expect(model.requests[2].text).toMatch(prompt);
    expect(model.requests.some(({ text }) => text.includes("as a careful colleague would"))).toBe(false);
  });

  it("runs Claude Code on DeepSeek, and on a subscription at list price", async () => {
    const model = await scriptedModel();
    const env = {
      DEEPSEEK_BASE_URL: model.url,
      ANTHROPIC_BASE_URL: model.url,
      CLAUDE_CODE_OAUTH_TOKEN: REAL_KEY,
    };
    const source = task({ "task.toml": OFFLINE, "instruction.md": "RUN<<touch done>>" });
    const models = ["-m", "deepseek:deepseek-chat", "-m", MODELS["claude-code"]];
    const { report, stderr, out } = await run([source, "-a", "claude-code", ...models], {
      sandbox,
      env,
    }).finally(model.close);
    expect(report.trials.map(({ status, cost_usd }) => [status, cost_usd > 0])).toEqual(
      Array(2).fill(["passed", true]),
    );
    const headersAt = (path) => model.requests.find(({ url }) => url.startsWith(path)).headers;
    expect(headersAt("/v1/messages")).toMatchObject({
      authorization: `Bearer ${REAL_KEY}`,
      "anthropic-beta": expect.stringContaining("oauth"),
    });
    expect(headersAt("/anthropic/v1/messages").authorization).toBeUndefined();
    expect(stderr).toContain("shown at list price");
    expect(filesContaining(out, REAL_KEY)).toEqual([]);
  });

  it("runs a user's own CLI from npm, which finds its dependencies", async () => {
    const cwd = folder({
      "holdout.toml": `[agents.mine]\nnpm = "js-yaml@4.1.0"\ncommand = "echo 'a: 1' | js-yaml && touch done"`,
    });
    const { trial, read } = await run([task({ "task.toml": OFFLINE }), "-a", "mine"], { sandbox, cwd });
    expect(trial.status).toBe("passed");
    expect(JSON.parse(read("message.txt"))).toEqual({ a: 1 });
  });

  it("refuses a version that does not exist before anything runs", async () => {
    const { status, stderr } = await withModel([task(), "-a", "codex@0.0.999"], { sandbox });
    expect(status).toBe(2);
    expect(stderr).toContain("codex@0.0.999: there is no such version");
  });
});
