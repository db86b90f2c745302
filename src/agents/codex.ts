import { readdirSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import type { Action, Agent, ToolUse, Turn, TurnReport } from "../core/agent.ts";
import { PLACEHOLDER_KEY } from "../core/model.ts";
import { PATHS } from "../core/paths.ts";
import type { McpServer } from "../core/task.ts";
import { CHATGPT_SIGN_IN } from "../models/clouds/chatgpt.ts";
import { EFFORTS, levelFor } from "../models/efforts.ts";
import { type CliCall, clip, runCli, stateFolder } from "./events.ts";
import { onNpm } from "./npm.ts";
import type { PublishedCli, Release } from "./release.ts";
import { reviewThenFix } from "./review.ts";

export const CODEX: PublishedCli = onNpm({
  name: "codex",
  package: "@openai/codex",
  tested: "0.177.3",
  parts: (version, { os, arch }) => [`@openai/codex@${version}-${os}-${arch}`],
  folder: (unpacked) => join(unpacked, "vendor", readdirSync(join(unpacked, "vendor"))[0] ?? ""),
});

export function codex(name: string, { version, install }: Release): Agent {
  return {
    name,
    usesModel: "always",
    wires: ["responses"],
    efforts: [...EFFORTS, "ultra"],
    subscription: CHATGPT_SIGN_IN,
    canResume: true,
    fingerprint: version,
    install,
    refuses: ({ transport }) =>
      transport === "sse" ? "Codex speaks MCP over stdio and streamable-http, not sse" : null,
    work: (turn) => exec(turn, stateFolder("codex"), turn.resume ? ["resume", "--last", "-"] : ["-"]),
    // The review gets a home folder of its own, so that the next step resumes the conversation of the work and not
    // the review's.
    review(turn) {
      const home = stateFolder("codex-review");
      return reviewThenFix(
        turn,
        () => exec({ ...turn, instruction: "" }, home, ["review", "--uncommitted"]),
        (mending) => exec(mending, home, ["-"]),
      );
    },
  };
}

async function exec(turn: Turn, home: string, command: string[]): Promise<TurnReport> {
  const transcript = new CodexTranscript();
  await runCli(turn, call(turn, home, command), transcript.see);
  return transcript.report();
}

function call({ model, effort, mcpServers, flags }: Turn, home: string, command: string[]): CliCall {
  const config = {
    model_provider: "holdout",
    ...(effort ? { model_reasoning_effort: levelFor(effort, model?.name ?? null, "responses") } : {}),
    // Web search runs at the provider, where the task's network policy cannot stop it.
    web_search: "disabled",
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    features: { plugins: false, apps: false },
    model_providers: {
      holdout: {
        // Codex goes by this name to use OpenAI's own compaction, as it does for its other users.
        name: model?.provider === "openai" ? "OpenAI" : "Holdout",
        base_url: model?.urls.responses ?? "",
        env_key: "OPENAI_API_KEY",
        wire_api: "responses",
      },
    },
    mcp_servers: Object.fromEntries(mcpServers.map((server) => [server.name, serverConfig(server)])),
  };
  const files = PATHS.agentFiles;
  return {
    home,
    guidanceFile: "AGENTS.md",
    settings: { "config.toml": stringify(config) },
    before: [
      // Older builds keep the program and its helpers under other names.
      `PATH=${files}/bin:${files}/codex:$PATH:${files}/codex-path:${files}/path`,
    ],
    argv: [
      "codex",
      "exec",
      ...command,
      "--json",
      "--skip-git-repo-check",
      "--dangerously-bypass-approvals-and-sandbox",
      ...(model?.name ? ["--model", model.name] : []),
      ...flags,
    ],
    env: { CODEX_HOME: home, OPENAI_API_KEY: PLACEHOLDER_KEY },
  };
}

function serverConfig(server: McpServer): object {
  if (server.transport === "stdio") return { command: server.command, args: server.args };
  return { url: server.url, http_headers: server.headers };
}

interface Item {
  id: string;
  type: string;
  text?: string;
  command?: string;
  aggregated_output?: string;
  exit_code?: number | null;
  server?: string;
  tool?: string;
  arguments?: Record<string, unknown>;
  result?: unknown;
  error?: unknown;
}

export class CodexTranscript {
  /** By item id, so that a command that never ended is there too. */
  readonly #actions = new Map<string, Action>();
  #lastWords = "";

  readonly see = ({ item }: { item?: Item }): void => {
    if (!item || item.type === "error") return;
    const timestamp = this.#actions.get(item.id)?.timestamp ?? new Date().toISOString();
    const action: Action = { timestamp, text: "", tools: [] };
    if (item.type === "agent_message") action.text = this.#lastWords = item.text ?? "";
    else if (item.type === "reasoning") action.reasoning = item.text;
    else action.tools.push(toolUse(item));
    this.#actions.set(item.id, action);
  };

  report(): TurnReport {
    return { message: this.#lastWords, actions: [...this.#actions.values()] };
  }
}

function toolUse({ id, type, ...item }: Item): ToolUse {
  if (type === "command_execution") {
    const { command, aggregated_output = "", exit_code } = item;
    return {
      id,
      name: "exec_command",
      arguments: { command },
      output: clip(aggregated_output),
      exitCode: exit_code ?? undefined,
    };
  }
  if (type !== "mcp_tool_call") return { id, name: type, arguments: item };
  const output = clip(JSON.stringify(item.result ?? item.error ?? null));
  return { id, name: `mcp__${item.server}__${item.tool}`, arguments: item.arguments ?? {}, output };
}
