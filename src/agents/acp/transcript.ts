import type { ContentBlock, SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Action, ToolUse, TurnReport } from "../../core/agent.ts";
import { clip } from "../events.ts";

type Fields = Record<string, unknown>;

interface Reply extends Omit<Action, "tools"> {
  messageId?: string | null;
  calls: ToolCallUpdate[];
}

const LONGEST_RETOLD_OUTPUT = 2000;
const EXIT_CODE_AT_END = /exit (?:code|status):? (\d+)\W*$/i;

/** Gathers a session's updates into replies, each with its words and then its tool calls. */
export class AcpTranscript {
  readonly #replies: Reply[] = [];
  readonly #calls = new Map<string, ToolCallUpdate>();

  readonly see = (update: SessionUpdate): void => {
    const kind = update.sessionUpdate;
    if (kind === "tool_call" || kind === "tool_call_update") this.#seeCall(update, kind === "tool_call");
    if (kind !== "agent_message_chunk" && kind !== "agent_thought_chunk") return;
    const [text, { messageId }] = [textOf(update.content), update];
    if (!text) return;
    const isMessage = kind === "agent_message_chunk";
    const reply = this.#replyUnless(
      (last) =>
        last.calls.length > 0 ||
        (isMessage && Boolean(messageId && last.messageId && messageId !== last.messageId)),
    );
    if (isMessage) Object.assign(reply, { messageId, text: reply.text + text });
    else reply.reasoning = (reply.reasoning ?? "") + text;
  };

  report(): TurnReport {
    const actions = this.#replies.map(({ timestamp, text, reasoning, calls }) => ({
      timestamp,
      text: text.trim(),
      reasoning,
      tools: calls.map(toToolUse),
    }));
    return { message: actions.findLast(({ text }) => text)?.text ?? "", actions };
  }

  asText(): string {
    const lines = (this.report().actions ?? []).flatMap(({ text, tools }) => [
      ...(text ? [`You: ${text}`] : []),
      ...tools.map(({ name, arguments: given, output = "" }) =>
        clip(`You called ${name} ${JSON.stringify(given)}\n${output}`, LONGEST_RETOLD_OUTPUT),
      ),
    ]);
    return lines.map((line) => `${line}\n\n`).join("");
  }

  /** An update holds only the fields that changed. Some agents use an id again once its call has ended. */
  #seeCall(update: ToolCallUpdate, isAnnounced: boolean): void {
    let call = this.#calls.get(update.toolCallId);
    if (!call || (isAnnounced && hasEnded(call))) {
      call = { toolCallId: update.toolCallId };
      this.#calls.set(update.toolCallId, call);
      this.#replyUnless((last) => last.calls.some(hasEnded)).calls.push(call);
    }
    Object.assign(call, Object.fromEntries(Object.entries(update).filter(([, value]) => value != null)));
  }

  /** The latest reply, or a new one if that one is over. */
  #replyUnless(isOver: (last: Reply) => boolean): Reply {
    const last = this.#replies.at(-1);
    if (last && !isOver(last)) return last;
    const reply = { timestamp: new Date().toISOString(), text: "", calls: [] };
    this.#replies.push(reply);
    return reply;
  }
}

function hasEnded({ status }: ToolCallUpdate): boolean {
  return status === "completed" || status === "failed";
}

/** A call is named by the protocol's kind where it has one, since that means the same for every agent. */
function toToolUse(call: ToolCallUpdate): ToolUse {
  const { toolCallId: id, kind, name, title, status, rawOutput, locations } = call;
  const content = call.content ?? [];
  const given = { ...fieldsOf(call.rawInput) };
  const changes = content.flatMap((part) =>
    part.type === "diff"
      ? [{ path: part.path, old_text: clip(part.oldText ?? ""), new_text: clip(part.newText) }]
      : [],
  );
  if (Object.keys(given).length === 0)
    Object.assign(
      given,
      kind === "execute" ? { command: title } : { title, path: locations?.[0]?.path },
      changes.length > 0 && { changes },
    );
  if (status === "failed" && kind !== "execute") given.status = status;
  const said = content.flatMap((part) => (part.type === "content" ? textOf(part.content) : [])).join("\n");
  const output = said || rawText(rawOutput);
  const saidCode = kind === "execute" ? EXIT_CODE_AT_END.exec(output.slice(-200))?.[1] : undefined;
  return {
    id,
    name: (kind === "other" ? undefined : kind) ?? name ?? title ?? "tool",
    arguments: given,
    output: hasEnded(call) || said ? clip(output) : undefined,
    exitCode:
      exitCodeIn(rawOutput) ??
      exitCodeIn(call._meta) ??
      (status === "failed" && saidCode ? Number(saidCode) : undefined),
  };
}

function rawText(raw: unknown): string {
  if (typeof raw !== "object" || raw === null) return String(raw ?? "");
  const { output, stdout, stderr } = fieldsOf(raw);
  const texts = [output ?? stdout, stderr].filter((each) => typeof each === "string");
  return texts.length > 0 ? texts.join("") : JSON.stringify(raw);
}

/** The protocol has no field for an exit status, so agents put it in their own data under these names. */
function exitCodeIn(data: unknown, depth = 3): number | undefined {
  if (typeof data !== "object" || data === null || depth < 0) return undefined;
  for (const [key, value] of Object.entries(data)) {
    const isCode = typeof value === "number" && /^(exit(_?code|_?status)?|return_?code)$/i.test(key);
    const code = isCode ? value : exitCodeIn(value, depth - 1);
    if (code !== undefined) return code;
  }
  return undefined;
}

function textOf(block: ContentBlock): string {
  return block.type === "text" ? block.text : "";
}

function fieldsOf(value: unknown): Fields {
  if (typeof value !== "object" || Array.isArray(value)) return value === undefined ? {} : { input: value };
  return { ...value };
}
