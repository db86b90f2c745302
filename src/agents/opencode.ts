import type { Action, Agent, ModelAccess, Turn, TurnReport } from "../core/agent.ts";
import { PLACEHOLDER_KEY, type Wire } from "../core/model.ts";
import { PATHS } from "../core/paths.ts";
import type { McpServer } from "../core/task.ts";
import { EFFORTS, effortOptions, levelFor } from "../models/efforts.ts";
import { type CliCall, clip, runCli, stateFolder } from "./events.ts";
import { onNpm, ripgrep } from "./npm.ts";
import type { PublishedCli, Release } from "./release.ts";
import { reviewThenFix } from "./review.ts";

export const OPENCODE: PublishedCli = onNpm({
  name: "opencode",
  package: "opencode-ai",
  tested: "1.19.5",
  parts(version, platform) {
    const { os, arch, libc } = platform;
    // The other x64 build needs AVX2, which an emulator lacks.
    const build = [os, arch, arch === "x64" && "baseline", libc === "musl" && "musl"]
      .filter(Boolean)
      .join("-");
    return [ripgrep(platform), `opencode-${build}@${version}`];
  },
});

export function opencode(name: string, { version, install }: Release): Agent {
  const work = async (turn: Turn, flags: string[] = []): Promise<TurnReport> => {
    const transcript = new OpenCodeTranscript();
    await runCli(turn, call(turn, turn.model as ModelAccess, flags), transcript.see);
    return transcript.report();
  };
  return {
    name,
    usesModel: "always",
    wires: ["anthropic", "responses", "google", "openai"],
    efforts: EFFORTS,
    canResume: true,
    fingerprint: version,
    install,
    work,
    review: (turn) =>
      reviewThenFix(turn, () => work({ ...turn, instruction: "" }, ["--command", "review"]), work),
  };
}

const SDKS: Record<Wire, { npm: string; path: string }> = {
  openai: { npm: "@ai-sdk/openai-compatible", path: "" },
  responses: { npm: "@ai-sdk/openai", path: "" },
  anthropic: { npm: "@ai-sdk/anthropic", path: "/v1" },
  google: { npm: "@ai-sdk/google", path: "/v1beta" },
};

/** OpenCode knows each model's limits and quirks under its own name for the provider. */
const PROVIDER_IDS: Record<string, string> = { moonshot: "moonshotai", qwen: "alibaba", mimo: "xiaomi" };

/** OpenCode downloads its plugin package at every start, unless its settings folder says that the package is there. */
const NO_PLUGIN_KIT = `(own=\${XDG_CONFIG_HOME:-~/.config}/opencode; mkdir -p "$own/node_modules"
  echo '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}' >"$own/package-lock.json")`;

function call({ effort, resume, mcpServers, flags }: Turn, model: ModelAccess, extra: string[]): CliCall {
  const { name, provider, wire, urls } = model;
  const home = stateFolder("opencode");
  // Under the name "openai" it would use Responses, whatever the package.
  const id = provider === "openai" && wire === "openai" ? "chat" : (PROVIDER_IDS[provider] ?? provider);
  const level = effort && levelFor(effort, name, wire);
  const config = {
    share: "disabled",
    snapshot: false,
    enabled_providers: [id],
    permission: { webfetch: "deny", websearch: "deny" },
    instructions: [`${home}/AGENTS.md`],
    skills: { paths: [`${home}/skills`] },
    mcp: Object.fromEntries(mcpServers.map((server) => [server.name, serverConfig(server)])),
    provider: {
      [id]: {
        npm: SDKS[wire].npm,
        options: { baseURL: urls[wire] + SDKS[wire].path, apiKey: PLACEHOLDER_KEY, timeout: false },
        // OpenCode ignores an effort level that it does not know the model to have.
        models: name ? { [name]: level ? { variants: { [level]: effortOptions(level, wire) } } : {} } : {},
      },
    },
  };
  return {
    home,
    guidanceFile: "AGENTS.md",
    before: [`PATH=$PATH:${PATHS.agentFiles}/bin`, NO_PLUGIN_KIT],
    argv: [
      // Without a title, OpenCode calls the model to make one.
      `${PATHS.agentFiles}/bin/opencode`,
      "run",
      "--pure",
      "--auto",
      "--format",
      "json",
      "--thinking",
      "--title",
      "Task",
      ...(name ? ["--model", `${id}/${name}`] : []),
      ...(level ? ["--variant", level] : []),
      ...(resume ? ["--continue"] : []),
      ...extra,
      ...flags,
    ],
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      OPENCODE_DB: `${home}/opencode.db`,
      ...Object.fromEntries(
        ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"].map((what) => [
          `OPENCODE_DISABLE_${what}`,
          "1",
        ]),
      ),
    },
  };
}

function serverConfig(server: McpServer): object {
  if (server.transport === "stdio") return { type: "local", command: [server.command, ...server.args] };
  return { type: "remote", url: server.url, headers: server.headers, oauth: false };
}

interface Event {
  type: string;
  part?: {
    messageID: string;
    text: string;
    tool: string;
    callID: string;
    state: {
      input: Record<string, unknown>;
      output?: string;
      error?: string;
      metadata?: { exit?: number | null };
    };
  };
}

export class OpenCodeTranscript {
  /** By message id. */
  readonly #actions = new Map<string, Action>();
  #lastWords = "";

  readonly see = ({ type, part }: Event): void => {
    if (!part || !["text", "reasoning", "tool_use"].includes(type)) return;
    const action = this.#actions.get(part.messageID) ?? {
      timestamp: new Date().toISOString(),
      text: "",
      tools: [],
    };
    this.#actions.set(part.messageID, action);
    if (type === "text") this.#lastWords = action.text += part.text;
    if (type === "reasoning") action.reasoning = (action.reasoning ?? "") + part.text;
    if (type !== "tool_use") return;
    const { input, output, error, metadata } = part.state;
    const result = { output: clip(output ?? error ?? ""), exitCode: metadata?.exit ?? undefined };
    action.tools.push({ id: part.callID, name: part.tool, arguments: input, ...result });
  };

  report(): TurnReport {
    return { message: this.#lastWords, actions: [...this.#actions.values()] };
  }
}
