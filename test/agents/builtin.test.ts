import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { defineAgent } from "../../src/index.ts";
import { parseTrajectory } from "../support/atif.ts";
import { filesContaining, folder, task } from "../support/files.ts";
import { quiz, runHere, useServer } from "../support/gateway.ts";
import { REAL_KEY, scriptedModel, serve } from "../support/scripted-model.ts";

const WORK = { "instruction.md": "RUN<<echo boom >&2; exit 3>>\nRUN<<touch done>>\n" };
const fileOf = ({ given, trial }, name) =>
  readFileSync(`${given.out}/trials/${trial.id}/main/${name}`, "utf8");

describe("builtin", () => {
  it.each([
    ["openai:gpt-5.5", '"reasoning_effort":"xhigh"'],
    ["own:gpt-5.5", '"effort":"xhigh"'],
    ["anthropic:claude-sonnet-4-6", '"effort":"max"'],
    ["google:gemini-3.1-pro-preview", '"thinkingLevel":"high"'],
  ])("finishes a task with %s, metered exactly, and asks for %s", async (model, effort) => {
    const server = useServer(await scriptedModel());
    const toml = `[providers.own]\nresponses = "${server.url}/v1"`;
    const result = await runHere({ sources: [task(WORK)], models: [model], effort: "max", toml });
    const { calls, ...usage } = server.sent;
    expect(result.trial).toMatchObject({ agent: "builtin", status: "passed", turns: 3, usage });
    const results = parseTrajectory(fileOf(result, "trajectory.json")).steps.flatMap(
      (step) => step.observation?.results ?? [],
    );
    expect(results).toMatchObject([
      { content: "boom\n", extra: { exit_code: 3 } },
      { extra: { exit_code: 0 } },
    ]);
    expect(server.requests.at(-1).text).toContain("exit status 3");
    expect(server.requests.at(-1).text).toContain(effort);
  });

  it("answers a task that is text only in one call, with no tool and no sandbox", async () => {
    const server = useServer(await scriptedModel());
    const { trial } = await runHere({ benchmarks: [quiz(1)], models: ["openai:m"], sandbox: "docker" });
    expect(trial).toMatchObject({ status: "passed", sandbox: "none" });
    expect(server.requests.map(({ body }) => [body.messages, body.tools])).toEqual([
      [[{ role: "user", content: "Question 0" }], undefined],
    ]);
  });

  it("is stopped at its time limit while the model thinks, and while a command runs", async () => {
    useServer(await scriptedModel(({ text }) => text.includes("Think")));
    const limited = (instruction) =>
      task({
        "task.toml": `[task]\nname = "a/${instruction.length}"\n[agent]\ntimeout_sec = 1`,
        "instruction.md": instruction,
      });
    const { trials } = await runHere({
      sources: [limited("Think"), limited("RUN<<sleep 99>>")],
      models: ["openai:m"],
    });
    expect(trials).toMatchObject([{ facts: { agent_timed_out: true } }, { tag: "TIMEOUT" }]);
  });

  it("fails by its own doing when its context is too long", async () => {
    useServer(
      await serve((_request, response) =>
        response.writeHead(400).end('{"error": {"message": "maximum context length"}}'),
      ),
    );
    const result = await runHere({ sources: [task()], models: ["openai:m"] });
    expect(result.trial).toMatchObject({ tag: "TESTS_FAILED", detail: { agent_exit_code: 1 } });
    expect(fileOf(result, "stderr.log")).toContain("maximum context length");
  });

  it("needs a model", async () => {
    await expect(runHere({ sources: [task()], agents: ["builtin"] })).rejects.toThrow(
      "builtin has no model of its own",
    );
  });
});

describe("an agent of one's own", () => {
  const guided =
    '[agents.guided]\nextends = "builtin"\nmodel = "openai:m"\neffort = "low"\ninstructions = ["AGENTS.md"]\nskills = "skills"\n';
  const files = { "AGENTS.md": "Always whistle.", "skills/sort/SKILL.md": "Sort them." };

  it("adds instructions and skills to a known one, and leaves its workspace alone", async () => {
    const server = useServer(await scriptedModel());
    const source = task({ "instruction.md": "RUN<<cat /logs/agent-state/skills/sort/SKILL.md; ls -A>>" });
    const result = await runHere({ sources: [source], agents: ["guided"], toml: guided, files });
    expect(result.trial).toMatchObject({ agent: "guided", model: "openai:m", effort: "low" });
    const [system, , , observation] = server.requests.at(-1).body.messages;
    expect(system.content).toMatch(/Skills.*agent-state\/skills.*Always whistle\./s);
    expect(observation.content).toBe("Sort them.\n[exit status 0]");
  });

  it("runs beside the agent that it extends, and again once its instructions change", async () => {
    const server = useServer(await scriptedModel());
    const options = {
      benchmarks: [quiz(1)],
      agents: ["builtin", "guided"],
      models: ["openai:n"],
      toml: guided,
      out: `${folder()}/run`,
    };
    const { entries } = await runHere({ ...options, files });
    expect(entries.map(({ agent, model }) => `${agent} ${model}`)).toEqual([
      "builtin openai:n",
      "guided openai:n",
    ]);
    await runHere({ ...options, files: { ...files, "AGENTS.md": "Never whistle." } });
    expect(server.requests.map(({ text }) => /\w+ whistle/.exec(text)?.[0]).sort()).toEqual([
      "Always whistle",
      "Never whistle",
      undefined,
    ]);
  });

  it("may be a command with its own files, flags and secrets, given through the API", async () => {
    useServer({ env: { HOUSE_TOKEN: REAL_KEY }, close() {} });
    const program = folder({ "main.sh": 'cat; echo "$1 $TOKEN"; touch done', "notes.md": "Be brief." });
    const agent = defineAgent({
      name: "house",
      command: "sh /holdout-agent/main.sh",
      files: program,
      flags: ["it's fine"],
      instructions: [`${program}/notes.md`],
      env: { TOKEN: "${HOUSE_TOKEN}" },
    });
    const result = await runHere({ sources: [task()], agents: [agent] });
    expect(result.trial.status).toBe("passed");
    expect(fileOf(result, "message.txt")).toBe("Be brief.\n\ntouch done\nit's fine [masked]");
    expect(filesContaining(result.given.out, REAL_KEY)).toEqual([]);
  });

  it.each([
    ["", 'needs either "extends"'],
    ['extends = "mine"', "--agent mine: there is no such agent"],
    ['extends = "nop"\ninstructions = ["gone.md"]', /\[agents.mine\] instructions names .*gone.md/],
    ['extends = "nop"\ninstructions = "a.md"', /holdout.toml:3: .* Write \["a.md"\]/],
    [
      'extends = "builtin"\nmcp_servers = [{ name = "m", url = "http://m.test" }]',
      "cannot use the MCP server m",
    ],
    ['command = "x"\nenv = { A = "${NOT_SET_ANYWHERE}" }', "needs the variable NOT_SET_ANYWHERE"],
  ])("with %j is refused before anything runs", async (lines, message) => {
    await expect(
      runHere({ sources: [task()], agents: ["mine"], toml: `[agents.mine]\n${lines}` }),
    ).rejects.toThrow(message);
  });
});
