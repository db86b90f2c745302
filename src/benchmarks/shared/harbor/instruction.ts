import { InputError } from "../../../core/errors.ts";
import { parseJson } from "../../../lib/parse/json.ts";
import { readText } from "../../../lib/parse/text-file.ts";

/** Canary lines mark a task for the filters of training data, and are not for the agent. */
export function withoutCanary(instruction: string): string {
  const stripped = instruction.replace(/^(?:[ \t]*(?:#.*canary.*|<!--.*canary.*-->[ \t]*)(?:\n|$))+/i, "");
  return stripped.replace(/^(?:[ \t]*\n)+/, "");
}

type Content = string | { text?: string }[] | null | undefined;

interface PriorStep {
  source: string;
  message: Content;
  tool_calls?: { function_name: string; arguments: unknown }[] | null;
  observation?: { results: { content?: Content }[] } | null;
}

/** An ATIF trajectory that precedes the task, as text that any agent can be given. */
export function readPriorContext(path: string): string {
  const textOf = (content: Content): string =>
    typeof content === "string" ? content : (content ?? []).map(({ text }) => text ?? "").join("\n");
  const json = readText(path);
  try {
    const { steps } = parseJson(json) as { steps: PriorStep[] };
    const lines = steps.flatMap(({ source, message, tool_calls, observation }) => [
      `[${source}] ${textOf(message)}`,
      ...(tool_calls ?? []).map(
        (call) => `[tool call] ${call.function_name} ${JSON.stringify(call.arguments)}`,
      ),
      ...(observation?.results ?? []).map(({ content }) => `[tool result] ${textOf(content)}`),
    ]);
    return `<earlier-conversation>\n${lines.join("\n")}\n</earlier-conversation>\n\n`;
  } catch {
    throw new InputError(
      `${path}: this is not an ATIF trajectory with a list of "steps". Fix it, or remove it to give no prior context.`,
    );
  }
}
