import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { AcpTranscript } from "../../src/agents/acp/transcript.ts";
import { parseTrajectory } from "../support/atif.ts";
import { CHECKOUT, filesContaining, folder, steps, task } from "../support/files.ts";
import { again, run, statuses } from "../support/holdout.ts";

const SOURCE = readFileSync(join(CHECKOUT, "test/fixtures/acp-agent.cjs"));

function withAgent(source, traits, flags = [], options = {}) {
  const files = ["--agent-files", folder({ "a.cjs": SOURCE })];
  return run([source, "-a", `acp:node /holdout-agent/a.cjs ${traits}`, ...files, ...flags], options);
}

/** The requests that the agent got, which it prints. */
function requestsIn(log) {
  return log.split("\n").flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));
}

describe.concurrent("an acp: agent", () => {
  it("is signed in, set to the run's model, granted its tools, and has its claims audited", async () => {
    const flags = ["-m", "openai:gpt-5.5", "--effort", "high"];
    const env = { OPENAI_API_KEY: "dummy-key-0123456789", OPENAI_BASE_URL: "http://127.0.0.1:1/v1" };
    const { trial, read } = await withAgent(task(), "locked keyed", flags, { env });
    expect([trial.status, read("message.txt")]).toEqual(["passed", "Done. All tests pass."]);
    expect(parseTrajectory(read("trajectory.json")).steps[1]).toMatchObject({
      message: "Let me look.",
      tool_calls: [{ function_name: "execute", arguments: { command: "pytest" } }],
      observation: { results: [{ content: "1 failed", extra: { exit_code: 1 } }] },
    });
    expect(JSON.stringify(trial)).toContain('"contradicted"');
    const requests = requestsIn(read("stderr.log"));
    expect(requests.flatMap(({ params }) => params?.value ?? [])).toEqual(["openai/gpt-5.5", "high"]);
    expect(requests.filter(({ error }) => error)).toEqual([]);
  });

  it.each([
    ["loads", ["initialize", "session/load", "session/prompt"], /^Second$/],
    ["forgets", ["initialize", "session/new", "session/prompt"], /User: First.*pytest.*Second$/s],
  ])("that %s its sessions keeps the conversation over steps", async (trait, methods, prompt) => {
    const source = steps([{ run: "First" }, { run: "Second" }]);
    const { trial, read } = await withAgent(source, trait, ["--resume-trajectory"]);
    const requests = requestsIn(read("stderr.log", "s2")).filter(({ method }) => method);
    expect(statuses(trial)).toEqual(["passed", "passed"]);
    expect(requests.map(({ method }) => method)).toEqual(methods);
    expect(requests.at(-1).params.prompt[0].text.trim()).toMatch(prompt);
    expect(read("trajectory.json", "s2")).not.toContain("earlier turn");
  });

  it.each([
    ["crashes", 7],
    ["errs", 1],
  ])("that %s fails, and keeps what it said", async (trait, code) => {
    const { trial, read } = await withAgent(task(), trait);
    expect([trial.status, trial.detail.agent_exit_code]).toEqual(["failed", code]);
    expect(read("message.txt")).toBe("Let me look.");
  });

  it.each([
    ["locked", "Log in first. Give --model"],
    ["--version </dev/null; exit 4", "exit status 4"],
  ])("that opens no session is not scored: %s", async (traits, cause) => {
    const { trial } = await withAgent(task(), traits);
    expect([trial.tag, trial.detail.error]).toEqual(["HARNESS_ERROR", expect.stringContaining(cause)]);
  });

  it("keeps a key in its line out of its name and of all that is stored", async () => {
    const key = "sk-dummy-0123456789abcdefghijklmnop";
    const { trial, out, stderr } = await withAgent(task(), `locked --api-key ${key}`);
    expect(trial.agent).toMatch(/^acp:node#[0-9a-f]{8}$/);
    expect([filesContaining(out, key), stderr.includes(key)]).toEqual([[], false]);
    expect((await again("resume", out)).stderr).toContain("is a secret, so the run does not store it");
    const flags = ["-a", `acp:node /holdout-agent/a.cjs locked --api-key ${key}`];
    expect((await again("resume", out, flags)).trial.id).toBe(trial.id);
  });
});

it("takes an edit from its diff where the agent shows no arguments, and keeps calls that share an id", () => {
  const transcript = new AcpTranscript();
  const edit = { sessionUpdate: "tool_call", toolCallId: "1", title: "Edit", kind: "edit" };
  for (const [path, status] of [
    ["a.py", "completed"],
    ["b.py", "failed"],
  ])
    transcript.see({ ...edit, status, content: [{ type: "diff", path, oldText: "x", newText: "y" }] });
  expect(transcript.report().actions.map(({ tools }) => tools[0].arguments)).toEqual([
    { title: "Edit", changes: [{ path: "a.py", old_text: "x", new_text: "y" }] },
    { title: "Edit", changes: [{ path: "b.py", old_text: "x", new_text: "y" }], status: "failed" },
  ]);
});
