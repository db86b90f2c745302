import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { folder, task } from "../support/files.ts";
import { again, run, until } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, works } from "../support/needs.ts";

/** A real model, as `test/support/make-gguf.py` writes it. It is too small to solve anything. */
const MODEL = process.env.HOLDOUT_TEST_GGUF ?? "";
const PATHS = { openai: "/v1", responses: "/v1", anthropic: "" };

/** A real CLI with shorter prompts, since a CPU reads only about a hundred tokens a second. */
const MINI = `[agents.mini]
extends = "mini-swe-agent"
flags = ["-c", "agent.system_template=Use bash.", "-c", "agent.instance_template=Do this: {{task}}"]`;

/** Neither agent asks for a stream, as the other CLIs do. */
const STREAMS = {
  openai: ["$OPENAI_BASE_URL/chat/completions", "messages"],
  responses: ["$OPENAI_BASE_URL/responses", "input"],
  anthropic: ["$ANTHROPIC_BASE_URL/v1/messages", "messages"],
};

const IS_THERE = HAS_BUBBLEWRAP && existsSync(MODEL) && works("command -v llama-server");

describeWith("bubblewrap, llama-server and HOLDOUT_TEST_GGUF", IS_THERE, "a real llama.cpp server", () => {
  let server = null;
  let url = "";
  beforeAll(async () => {
    const flags = "--host 127.0.0.1 --port 0 --jinja --metrics -c 8192 -n 8 -np 1 -t 1 --temp 0".split(" ");
    // A request's own limit on tokens overrides -n, so a reply also ends with its first sentence or line.
    const stops = ["-r", ".", "-r", "\n"];
    server = spawn("llama-server", ["-m", MODEL, ...flags, ...stops], {
      env: { PATH: process.env.PATH, HOME: folder() },
    });
    let log = "";
    for (const stream of [server.stdout, server.stderr])
      stream.on("data", (chunk) => {
        log += chunk;
      });
    await until(async () => {
      if (server.exitCode !== null) throw new Error(log);
      url = /listening on (http:\S+)/.exec(log)?.[1];
      return url && (await fetch(`${url}/health`)).ok;
    });
  });
  afterAll(() => server?.kill("SIGKILL"));

  /** The server's own counters, which the gateway never sees. The first leaves out what came from its cache. */
  async function counted() {
    const text = await (await fetch(`${url}/metrics`)).text();
    const counter = (name) => Number(new RegExp(`^llamacpp:${name} (\\S+)`, "m").exec(text)[1]);
    return { fresh: counter("prompt_tokens_total"), output: counter("tokens_predicted_total") };
  }

  async function expectMetered(work, usageOf) {
    const before = await counted();
    const result = await work();
    const after = await counted();
    const { input_tokens, cached_tokens, output_tokens } = usageOf(result.trial);
    expect(output_tokens).toBeGreaterThan(0);
    expect({ fresh: input_tokens - cached_tokens, output: output_tokens }).toEqual({
      fresh: after.fresh - before.fresh,
      output: after.output - before.output,
    });
    return result;
  }

  describe.each(Object.entries(PATHS))("in the protocol %s", (wire, path) => {
    const options = () => ({
      sandbox: "bubblewrap",
      cwd: folder({ "holdout.toml": `${MINI}\n[providers.llama]\n${wire} = "${url}${path}"` }),
    });

    it.each(["builtin", "mini"])("meters %s as the server does", async (agent) => {
      const { trial } = await expectMetered(
        () => run([task(), "-a", agent, "-m", "llama:small", "--max-turns", "1"], options()),
        ({ usage }) => usage,
      );
      expect(trial.status).toBe("failed");
    });

    it("meters a stream as the server does", async () => {
      const [address, field] = STREAMS[wire];
      const asked = [{ role: "user", content: "What is the capital of France?" }];
      const body = JSON.stringify({ model: "small", stream: true, max_tokens: 12, [field]: asked });
      const curl = `cmd:curl -s ${address} -H content-type:application/json -d '${body}'`;
      const { read } = await expectMetered(
        () => run([task(), "-a", curl, "-m", "llama:small"], options()),
        ({ usage }) => usage,
      );
      expect(read("message.txt")).toMatch(/^data: .*Paris/m);
    });

    it("meters a judge as the server does, and takes no label from its nonsense", async () => {
      const { out } = await run([task(), "-a", "cmd:echo I gave up."], options());
      const { trial } = await expectMetered(
        () => again("audit", out, ["--judge", "llama:small", "--no-diagnosis"], options()),
        ({ detail }) => detail.judge_usage,
      );
      expect(JSON.stringify(trial)).toContain("JUDGE_ERROR");
    });
  });
});
