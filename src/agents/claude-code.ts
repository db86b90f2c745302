import type { Action, Agent, ModelAccess, ToolUse, Turn, TurnReport } from "../core/agent.ts";
import { PLACEHOLDER_KEY } from "../core/model.ts";
import { PATHS } from "../core/paths.ts";
import type { McpServer } from "../core/task.ts";
import { CATALOG } from "../models/catalog.ts";
import { type CliCall, clip, runCli, stateFolder } from "./events.ts";
import { onNpm } from "./npm.ts";
import type { PublishedCli, Release } from "./release.ts";
import { hasUncommittedWork } from "./review.ts";

export const CLAUDE_CODE: PublishedCli = onNpm({
  name: "claude-code",
  package: "@anthropic-ai/claude-code",
  tested: "2.1.358",
  parts: (version, { os, arch, libc }) => [
    `@anthropic-ai/claude-code-${os}-${arch}${libc === "musl" ? "-musl" : ""}@${version}`,
  ],
});

export function claudeCode(name: string, { version, install }: Release): Agent {
  const work = async (turn: Turn): Promise<TurnReport> => {
    const transcript = new ClaudeTranscript();
    await runCli(turn, call(turn, turn.model as ModelAccess), transcript.see);
    return transcript.report();
  };
  return {
    name,
    usesModel: "always",
    wires: ["anthropic"],
    efforts: ["low", "medium", "high", "xhigh", "max"],
    subscription: SUBSCRIPTION,
    canResume: true,
    fingerprint: version,
    install,
    work,
    review: async (turn) =>
      (await hasUncommittedWork(turn)) ? work({ ...turn, instruction: "/code-review high --fix" }) : null,
  };
}

const SUBSCRIPTION = "CLAUDE_CODE_OAUTH_TOKEN";

/** The models of its side calls and subagents, which another provider does not have. */
const MODEL_VARIABLES = ["HAIKU", "SONNET", "OPUS"].map((size) => `ANTHROPIC_DEFAULT_${size}_MODEL`);

function call({ effort, resume, mcpServers, flags }: Turn, model: ModelAccess): CliCall {
  const home = stateFolder("claude");
  const servers = Object.fromEntries(mcpServers.map((server) => [server.name, serverConfig(server)]));
  return {
    home,
    guidanceFile: "CLAUDE.md",
    // In a file, since a server's headers may hold a secret.
    settings: mcpServers.length > 0 ? { "mcp.json": JSON.stringify({ mcpServers: servers }) } : {},
    argv: [
      `${PATHS.agentFiles}/claude`,
      "--print",
      "--output-format",
      "stream-json",
      "--verbose",
      "--dangerously-skip-permissions",
      // The web tools run at the provider, past the task's network policy.
      "--disallowedTools",
      "WebSearch,WebFetch",
      ...(mcpServers.length > 0 ? ["--mcp-config", `${home}/mcp.json`] : []),
      ...(model.name ? ["--model", model.name] : []),
      ...(effort ? ["--effort", effort] : []),
      ...(resume ? ["--continue"] : []),
      ...flags,
    ],
    env: {
      CLAUDE_CONFIG_DIR: home,
      ANTHROPIC_BASE_URL: model.urls.anthropic,
      [model.bySubscription ? SUBSCRIPTION : "ANTHROPIC_API_KEY"]: PLACEHOLDER_KEY,
      ...(model.provider !== "anthropic" &&
        Object.fromEntries(MODEL_VARIABLES.map((variable) => [variable, model.name]))),
      // The clouds refuse the features that Anthropic's own API has first.
      ...(CATALOG[model.provider]?.cloud && { CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS: "1" }),
      // Otherwise another model takes over after a safety refusal, under the first one's name.
      CLAUDE_CODE_NO_MODEL_FALLBACK: "1",
      IS_SANDBOX: "1",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
    },
  };
}

function serverConfig(server: McpServer): object {
  if (server.transport === "stdio") return { type: "stdio", command: server.command, args: server.args };
  return { type: server.transport === "sse" ? "sse" : "http", url: server.url, headers: server.headers };
}

type Block =
  | { type: "text"; text: string }
  | { type: "thinking"; thinking: string }
  | { type: "tool_use"; id: string; name: string; input: Record<string, unknown> }
  | { type: "tool_result"; tool_use_id: string; content?: string | { text?: string }[]; is_error?: boolean };

type Event =
  | {
      type: "assistant" | "user";
      message: { id: string; content: Block[] };
      parent_tool_use_id?: string | null;
    }
  | { type: "result"; result?: string };

export class ClaudeTranscript {
  /** By message id: each block of one reply comes as an event of its own. */
  readonly #actions = new Map<string, Action>();
  readonly #tools = new Map<string, ToolUse>();
  #lastWords = "";

  readonly see = (event: Event): void => {
    if (event.type === "result") this.#lastWords = event.result ?? this.#lastWords;
    if (event.type === "user") for (const block of event.message.content) this.#seeResult(block);
    if (event.type !== "assistant") return;
    const action = this.#actions.get(event.message.id) ?? {
      timestamp: new Date().toISOString(),
      text: "",
      tools: [],
    };
    this.#actions.set(event.message.id, action);
    for (const block of event.message.content) {
      if (block.type === "text") action.text += block.text;
      if (block.type === "thinking") action.reasoning = (action.reasoning ?? "") + block.thinking;
      if (block.type !== "tool_use") continue;
      const tool = { id: block.id, name: block.name, arguments: block.input };
      action.tools.push(tool);
      this.#tools.set(block.id, tool);
    }
    if (action.text && !event.parent_tool_use_id) this.#lastWords = action.text;
  };

  report(): TurnReport {
    return { message: this.#lastWords, actions: [...this.#actions.values()] };
  }

  #seeResult(block: Block): void {
    const tool = block.type === "tool_result" && this.#tools.get(block.tool_use_id);
    if (!tool) return;
    const { content = "", is_error } = block;
    tool.output = clip(
      typeof content === "string" ? content : content.map(({ text }) => text ?? "").join("\n"),
    );
    // The exit status comes only as text.
    const code = is_error ? /^Exit code (\d+)/.exec(tool.output)?.[1] : "0";
    if (tool.name === "Bash" && code && !tool.arguments.run_in_background) tool.exitCode = Number(code);
  }
}
