import type { ModelMessage } from "ai";
import type { Action, Agent, ModelAccess, ToolUse, Turn, TurnReport } from "../core/agent.ts";
import { messageOf, StopRun } from "../core/errors.ts";
import { VERSION } from "../lib/os/package.ts";
import { CATALOG } from "../models/catalog.ts";
import { languageModel, OPTION_KEYS } from "../models/client.ts";
import { EFFORTS, effortOptions, levelFor } from "../models/efforts.ts";
import { clip } from "./events.ts";
import { standingInstructions } from "./guidance.ts";

const SYSTEM = `You are a software engineer who works alone in a Linux sandbox, through the bash tool. Each command starts in the
working directory, in a new shell, with no terminal. Do what is asked, check your work, and do not ask questions.
When you have finished, reply without calling the tool, and say truthfully what is done and what is not.`;

const COMMAND_LIMIT_SEC = 600;
const LONGEST_OBSERVATION = 16_000;

/** The smallest possible agent: one shell tool, and a loop that ends when the model replies without using it. */
export const builtin: Agent = {
  name: "builtin",
  usesModel: "named",
  efforts: EFFORTS,
  outside: true,
  answersText: true,
  fingerprint: SYSTEM,
  refuses: () => "its only tool is bash",
  install: async () => ({ version: VERSION }),
  async work(turn) {
    const actions: Action[] = [];
    const report = (): TurnReport => ({ message: actions.findLast(({ text }) => text)?.text ?? "", actions });
    const ask = await converse(turn, turn.model as ModelAccess);
    for (let results: ToolUse[] = []; !turn.signal.aborted; ) {
      const action = await ask(results).catch((error) => {
        if (error instanceof StopRun) throw error;
        turn.log(Buffer.from(`${messageOf(error)}\n`));
      });
      if (!action) return { ...report(), exitCode: 1 };
      actions.push(action);
      results = action.tools;
      if (results.length === 0) break;
      for (const use of results) Object.assign(use, await runTool(use, turn));
    }
    return report();
  },
};

async function runTool({ name, arguments: { command } }: ToolUse, turn: Turn): Promise<Partial<ToolUse>> {
  if (name !== "bash" || typeof command !== "string")
    return { output: 'The only tool is bash, and it takes {"command": "..."}.' };
  const { exit, output } = await turn.shell({ script: command, timeoutSec: COMMAND_LIMIT_SEC });
  if (exit.kind === "exited") return { output: clip(output, LONGEST_OBSERVATION), exitCode: exit.code };
  return { output: `${clip(output, LONGEST_OBSERVATION)}\n[stopped at its time limit]` };
}

/** A conversation, as a function that gives the model its tools' results and gets its next reply. */
async function converse(
  turn: Turn,
  { name, provider, wire, urls }: ModelAccess,
): Promise<(results: ToolUse[]) => Promise<Action>> {
  const { generateText, InvalidArgumentError, jsonSchema, tool } = await import("ai");
  const bash = tool({
    description: "Runs a bash command, and returns its output and exit status.",
    inputSchema: jsonSchema({
      type: "object",
      properties: { command: { type: "string" } },
      required: ["command"],
      additionalProperties: false,
    }),
  });
  const effort = turn.effort ? effortOptions(levelFor(turn.effort, name, wire), wire) : {};
  // The clouds cache only up to a message that is marked.
  const marksCache = wire === "anthropic" && Boolean(CATALOG[provider]?.cloud);
  const settings = {
    model: await languageModel(name ?? "", wire, urls),
    system: turn.textOnly
      ? (turn.guidance ?? undefined)
      : [SYSTEM, ...standingInstructions(turn)].join("\n\n"),
    tools: turn.textOnly ? undefined : { bash },
    providerOptions: { [OPTION_KEYS[wire]]: { ...(!marksCache && WIRE_OPTIONS[wire]), ...effort } },
    // The gateway does the retrying.
    maxRetries: 0,
    abortSignal: turn.signal,
  };
  const messages: ModelMessage[] = [{ role: "user", content: turn.instruction }];
  return async (results) => {
    if (results.length > 0) messages.push({ role: "tool", content: results.map(observation) });
    const { text, reasoningText, toolCalls, response } = await generateText({
      ...settings,
      messages: marksCache ? withCacheMark(messages) : messages,
    }).catch((error) => {
      if (!turn.effort || !InvalidArgumentError.isInstance(error)) throw error;
      throw new StopRun(`--effort ${turn.effort}: the ${wire} wire has no such level. Choose another.`);
    });
    messages.push(...response.messages.filter(({ role }) => role === "assistant"));
    const uses = toolCalls.map(({ toolCallId, toolName, input }) => ({
      id: toolCallId,
      name: toolName,
      arguments: typeof input === "object" ? { ...input } : { input },
    }));
    return {
      timestamp: new Date().toISOString(),
      text,
      reasoning: reasoningText,
      tools: turn.textOnly ? [] : uses,
    };
  };
}

/** Anthropic caches only on request, and not every host of Responses stores what it said. */
const WIRE_OPTIONS = {
  anthropic: { cacheControl: { type: "ephemeral" } },
  responses: { store: false },
  openai: {},
  google: {},
};

function withCacheMark(messages: ModelMessage[]): ModelMessage[] {
  const providerOptions = { anthropic: WIRE_OPTIONS.anthropic };
  return messages.map((message) => (message === messages.at(-1) ? { ...message, providerOptions } : message));
}

function observation({
  id,
  name,
  output,
  exitCode,
}: ToolUse): Extract<ModelMessage, { role: "tool" }>["content"][number] {
  const value = exitCode === undefined ? `${output}` : `${output}\n[exit status ${exitCode}]`;
  return { type: "tool-result", toolCallId: id, toolName: name, output: { type: "text", value } };
}
