import type { Wire } from "../core/model.ts";
import { parseJson } from "../lib/parse/json.ts";
import type { Answer, ModelRequest } from "./routes.ts";

interface Part {
  role?: string;
  text?: string;
  content?: string | Part[];
  parts?: Part[];
}

type Event = { type?: string } & Record<string, unknown>;

/** A reply as one document and as a stream. Each word counts as a token. */
type Reply = (text: string, words: number) => { whole: object; events: Event[] };

const NAMES = { id: "echo", model: "echo" };

const REPLIES: Record<Wire, Reply> = {
  openai(content, words) {
    const message = { role: "assistant", content };
    const usage = { prompt_tokens: words, completion_tokens: words, total_tokens: 2 * words };
    const common = { ...NAMES, created: 0, usage };
    return {
      whole: { ...common, choices: [{ index: 0, message, finish_reason: "stop" }] },
      events: [{ ...common, choices: [{ index: 0, delta: message, finish_reason: "stop" }] }],
    };
  },
  responses(text, words) {
    const item = {
      id: "echo",
      type: "message",
      role: "assistant",
      content: [{ type: "output_text", text, annotations: [] }],
    };
    const usage = { input_tokens: words, output_tokens: words, total_tokens: 2 * words };
    const response = { ...NAMES, created_at: 0, status: "completed", output: [item], usage };
    return {
      whole: response,
      events: [
        { type: "response.output_item.added", output_index: 0, item: { ...item, content: [] } },
        {
          type: "response.output_text.delta",
          output_index: 0,
          content_index: 0,
          item_id: item.id,
          delta: text,
        },
        { type: "response.output_item.done", output_index: 0, item },
        { type: "response.completed", response },
      ],
    };
  },
  anthropic(text, words) {
    const usage = { input_tokens: words, output_tokens: words };
    const message = { ...NAMES, type: "message", role: "assistant", content: [], usage };
    return {
      whole: { ...message, content: [{ type: "text", text }], stop_reason: "end_turn" },
      events: [
        { type: "message_start", message },
        { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
        { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
        { type: "message_stop" },
      ],
    };
  },
  google(text, words) {
    const whole = {
      candidates: [{ content: { role: "model", parts: [{ text }] }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: words, candidatesTokenCount: words, totalTokenCount: 2 * words },
    };
    return { whole, events: [whole] };
  },
};

/** The answer of a model that repeats the user's last words. It shows that a run's plumbing works, for nothing. */
export function echo({ wire, path, body, isBilled }: ModelRequest): Answer {
  if (!isBilled) return { status: 404, headers: {}, body: [] };
  const fields = (parseJson(body.toString()) ?? {}) as Record<string, unknown>;
  const turns = [fields.messages ?? fields.input ?? fields.contents ?? []].flat() as (Part | string)[];
  const text = textOf(
    turns.findLast((turn) => typeof turn === "string" || (turn?.role ?? "user") === "user"),
  );
  const { whole, events } = REPLIES[wire](text, text.match(/\S+/g)?.length ?? 0);
  if (fields.stream !== true && !path.includes("alt=sse"))
    return {
      status: 200,
      headers: { "content-type": "application/json" },
      body: [Buffer.from(JSON.stringify(whole))],
    };
  const frames = events.map(
    (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
  );
  const stream = Buffer.from(frames.join("") + (wire === "openai" ? "data: [DONE]\n\n" : ""));
  return { status: 200, headers: { "content-type": "text/event-stream" }, body: [stream] };
}

function textOf(part: Part | string | undefined): string {
  if (typeof part === "string") return part;
  const inner = part?.content ?? part?.parts;
  return inner ? textOf([inner].flat().at(-1)) : String(part?.text ?? "");
}
