import { createInterface } from "node:readline";
import type { Action, Agent, ModelAccess, Turn, TurnReport } from "../core/agent.ts";
import { InputError } from "../core/errors.ts";
import { PLACEHOLDER_KEY } from "../core/model.ts";
import { KILLED } from "../core/sandbox.ts";
import type { Env } from "../core/task.ts";
import { withScratch } from "../lib/os/cache.ts";
import { hostPlatform } from "../lib/os/platform.ts";
import { type Child, killGroup, outputOf, runToEnd, start, whenEnded } from "../lib/os/programs.ts";
import { parseJson } from "../lib/parse/json.ts";
import { scriptText } from "../lib/text/script-file.ts";
import { EFFORTS, levelFor } from "../models/efforts.ts";
import { clip } from "./events.ts";
import { standingInstructions } from "./guidance.ts";
import miniSweAgentDriverPy from "./mini_swe_agent_driver.py?raw";
import { findPython, onPypi } from "./pypi.ts";
import type { PublishedCli, Release } from "./release.ts";

export const MINI_SWE_AGENT: PublishedCli = onPypi("mini-swe-agent", "2.4.6", (packages) =>
  withScratch(async (home) => {
    const child = await startPython(
      ["-c", "import minisweagent.models.litellm_response_model"],
      packages,
      home,
    );
    outputOf(await runToEnd(child), "load mini-swe-agent");
  }),
);

const DRIVER = scriptText(miniSweAgentDriverPy);

export function miniSweAgent(name: string, { version, install }: Release): Agent {
  if (Number.parseInt(version, 10) < 2)
    throw new InputError(`--agent ${name}: Holdout drives version 2 and later. Choose one of those.`);
  return {
    name,
    usesModel: "named",
    efforts: EFFORTS,
    outside: true,
    fingerprint: version,
    refuses: () => "its only tool is bash",
    install: async () => ({ version: (await install(hostPlatform())).version }),
    async work(turn) {
      const { files } = await install(hostPlatform());
      return withScratch(async (home) =>
        drive(turn, await startPython(["-c", DRIVER, ...turn.flags], files.path, home)),
      );
    },
  };
}

interface Event {
  reply?: { text: string; reasoning: string };
  run?: { script: string; env: Env; timeoutSec: number };
  submission?: string;
}

/** With none of the user's settings, keys or packages. */
async function startPython(args: string[], packages: string, home: string): Promise<Child> {
  const env = {
    HOME: home,
    PYTHONPATH: packages,
    PYTHONUTF8: "1",
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    // The gateway does the retrying.
    MSWEA_SILENT_STARTUP: "1",
    MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT: "1",
  };
  return start([(await findPython())?.program ?? "python3", "-S", ...args], { env, cwd: home });
}

async function drive(turn: Turn, child: Child): Promise<TurnReport> {
  const finished = whenEnded(child);
  const stop = (): void => killGroup(child);
  const send = (value: unknown): void => void child.stdin.write(`${JSON.stringify(value)}\n`);
  child.stderr.on("data", turn.log);
  turn.signal.addEventListener("abort", stop);
  const guidance = standingInstructions(turn)
    .map((text) => `\n${text}\n`)
    .join("");
  send({ task: turn.instruction, guidance, config: configOf(turn.model as ModelAccess, turn.effort) });

  const actions: Action[] = [];
  let [hasStarted, submission, commands] = [false, "", 0];
  try {
    for await (const line of createInterface(child.stdout)) {
      const event = (parseJson(line) ?? {}) as Event;
      hasStarted = true;
      submission = event.submission?.trim() ?? submission;
      if (event.reply) actions.push({ timestamp: new Date().toISOString(), ...event.reply, tools: [] });
      if (!event.run) continue;
      const { exit, output } = await turn.shell(event.run);
      const exitCode = exit.kind === "exited" ? exit.code : undefined;
      actions.at(-1)?.tools.push({
        id: `call-${++commands}`,
        name: "bash",
        arguments: { command: event.run.script },
        output: clip(output),
        exitCode,
      });
      send({
        output,
        returncode: exitCode ?? -1,
        exception_info: exit.kind === "timeout" ? "The command timed out." : "",
      });
    }
    const { code, stderr } = await finished;
    if (!hasStarted && !turn.signal.aborted)
      throw new Error(`mini-swe-agent did not start: ${stderr.slice(-500)}`);
    const lastWords = actions.findLast(({ text }) => text)?.text;
    return {
      message: [lastWords, submission].filter(Boolean).join("\n\n"),
      actions,
      exitCode: code ?? KILLED,
    };
  } finally {
    turn.signal.removeEventListener("abort", stop);
    stop();
  }
}

function configOf({ name, wire, urls }: ModelAccess, effort: string | null): object {
  const level = effort && levelFor(effort, name, wire);
  // LiteLLM drops an option that it does not know the model to take, unless it is given as part of the body.
  const [prefix, path, effortOptions] = {
    openai: ["openai", "", { extra_body: { reasoning_effort: level } }],
    responses: ["openai", "", { extra_body: { reasoning: { effort: level } } }],
    anthropic: ["anthropic", "", { output_config: { effort: level } }],
    google: ["gemini", "/v1beta", { thinkingConfig: { thinkingLevel: level } }],
  }[wire];
  return {
    // Holdout enforces the limits itself.
    agent: { cost_limit: 0 },
    model: {
      model_name: `${prefix}/${name}`,
      model_class: wire === "responses" ? "litellm_response" : "litellm",
      cost_tracking: "ignore_errors",
      model_kwargs: {
        api_base: urls[wire] + path,
        api_key: PLACEHOLDER_KEY,
        timeout: 86_400,
        max_retries: 0,
        ...(level && (effortOptions as object)),
      },
    },
  };
}
