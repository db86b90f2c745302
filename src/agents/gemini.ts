import type { Action, Agent, ToolUse, Turn, TurnReport } from "../core/agent.ts";
import { PLACEHOLDER_KEY } from "../core/model.ts";
import { PATHS } from "../core/paths.ts";
import type { McpServer } from "../core/task.ts";
import { levelFor } from "../models/efforts.ts";
import { type CliCall, clip, runCli, stateFolder } from "./events.ts";
import { onNpm } from "./npm.ts";
import type { PublishedCli, Release } from "./release.ts";

export const GEMINI: PublishedCli = onNpm({
  name: "gemini",
  package: "@google/gemini-cli",
  tested: "0.72.0",
  needsNode: true,
  parts: (version) => [`@google/gemini-cli@${version}`],
});

const ROOT = stateFolder("gemini");

export function gemini(name: string, { version, install }: Release): Agent {
  return {
    name,
    usesModel: "always",
    wires: ["google"],
    efforts: ["minimal", "low", "medium", "high", "max"],
    canResume: true,
    fingerprint: version,
    install,
    async work(turn) {
      const transcript = new GeminiTranscript();
      await runCli(turn, call(turn), transcript.see);
      transcript.seeStatuses((await turn.shell({ script: FIND_STATUSES, timeoutSec: 60 })).output);
      return transcript.report();
    },
  };
}

function call({ model, effort, resume, mcpServers, flags, node }: Turn): CliCall {
  const thinkingConfig = { thinkingLevel: effort && levelFor(effort, null, "google").toUpperCase() };
  const match = model?.name ? { model: model.name } : { isChatModel: true };
  const settings = {
    security: { auth: { selectedType: "gemini-api-key" } },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
    general: { enableAutoUpdate: false },
    // The web tools run at the provider, past the task's network policy.
    tools: { exclude: ["google_web_search", "web_fetch"] },
    mcpServers: Object.fromEntries(mcpServers.map((server) => [server.name, serverConfig(server)])),
    modelConfigs: {
      customOverrides: effort ? [{ match, modelConfig: { generateContentConfig: { thinkingConfig } } }] : [],
    },
  };
  return {
    home: `${ROOT}/.gemini`,
    guidanceFile: "GEMINI.md",
    settings: { "settings.json": JSON.stringify(settings) },
    argv: [
      ...node,
      `${PATHS.agentFiles}/bundle/gemini.js`,
      "--yolo",
      "--skip-trust",
      "--output-format",
      "stream-json",
      ...(model?.name ? ["--model", model.name] : []),
      ...(resume ? ["--resume", "latest"] : []),
      ...flags,
    ],
    env: {
      GEMINI_CLI_HOME: ROOT,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      // Otherwise Gemini CLI restarts Node by its own path, which in a sandbox is only the loader.
      GEMINI_CLI_NO_RELAUNCH: "true",
      GOOGLE_GEMINI_BASE_URL: model?.urls.google ?? "",
      GEMINI_API_KEY: PLACEHOLDER_KEY,
    },
  };
}

function serverConfig(server: McpServer): object {
  if (server.transport === "stdio") return { command: server.command, args: server.args };
  return { [server.transport === "sse" ? "url" : "httpUrl"]: server.url, headers: server.headers };
}

/** Its events give no exit status. Its saved conversation does, at the end of each command's result. */
const RESULT_ID = '"functionResponse":\\{"id":"[^"]+';
const RESULT_END =
  "(Exit Code: [0-9]+..)?(Signal: [^\\\\]*..)?(Background PIDs: [^\\\\]*..)?Process Group PGID";
const FIND_STATUSES = `grep -aohE '${RESULT_ID}|${RESULT_END}' ${ROOT}/.gemini/tmp/*/chats/*.json*`;

type Event =
  | { type: "message"; role: string; content: string }
  | { type: "tool_use"; tool_id: string; tool_name: string; parameters: Record<string, unknown> }
  | { type: "tool_result"; tool_id: string; output?: string; error?: { message: string } };

export class GeminiTranscript {
  readonly #actions: Action[] = [];
  readonly #tools = new Map<string, ToolUse>();

  readonly see = (event: Event): void => {
    if (event.type === "message" && event.role === "assistant") this.#current().text += event.content;
    if (event.type === "tool_use") {
      const tool = { id: event.tool_id, name: event.tool_name, arguments: event.parameters };
      this.#current().tools.push(tool);
      this.#tools.set(tool.id, tool);
    }
    const tool = event.type === "tool_result" && this.#tools.get(event.tool_id);
    if (tool) tool.output = clip(event.output ?? event.error?.message ?? "");
  };

  seeStatuses(found: string): void {
    let tool: ToolUse | undefined;
    for (const line of found.split("\n")) {
      if (line.startsWith('"')) tool = this.#tools.get(line.slice(line.lastIndexOf('"') + 1));
      else if (tool) {
        if (!line.startsWith("Signal") && !tool.arguments.is_background)
          tool.exitCode = Number(/^Exit Code: (\d+)/.exec(line)?.[1] ?? 0);
        // The tool's own description, which is saved too, ends as a result does.
        tool = undefined;
      }
    }
  }

  report(): TurnReport {
    return { message: this.#actions.findLast(({ text }) => text)?.text ?? "", actions: this.#actions };
  }

  /** A reply goes on until its tools have answered. */
  #current(): Action {
    const last = this.#actions.at(-1);
    if (last?.tools.every(({ output }) => output === undefined)) return last;
    const action = { timestamp: new Date().toISOString(), text: "", tools: [] };
    this.#actions.push(action);
    return action;
  }
}
