import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { z } from "zod";
import { type Attachment, imageIn, type Question } from "../../core/judge.ts";
import { parseJson } from "../../lib/parse/json.ts";
import { gather } from "../../lib/streams.ts";

const LARGEST_REQUEST = 256 * 2 ** 20;
const HEARTBEAT_MS = 15_000;
const USAGE = "POST a request of the Responses API, whose input holds texts, and images as data URLs.";

const partSchema = z.union([
  z.object({ text: z.string() }),
  z.object({ image_url: z.string() }).transform(({ image_url }, context) => {
    const image = imageIn(image_url);
    if (!image) context.addIssue(USAGE);
    return image ?? z.NEVER;
  }),
]);
const asText = z.string().transform((text): Attachment[] => [{ text }]);
const messageSchema = z.object({ role: z.string(), content: z.union([asText, z.array(partSchema)]) });
const requestSchema = z.object({
  model: z.string().default(""),
  stream: z.boolean().default(false),
  instructions: z.string().nullish(),
  input: z.union([asText.transform((content) => [{ role: "user", content }]), z.array(messageSchema)]),
});

export interface JudgeBroker {
  accept(connection: Duplex): void;
  /** Aborts with the judge's error. The gateway has already retried, so the client's own retries would be wasted. */
  failed: AbortSignal;
  wasAsked(): boolean;
  close(): void;
}

/** Answers requests of the Responses API by asking a judge, which may speak any wire. */
export function openJudgeBroker(ask: (question: Question) => Promise<string>): JudgeBroker {
  const [failed, closed] = [new AbortController(), new AbortController()];
  const connections: Duplex[] = [];
  let asked = 0;

  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const { data } = requestSchema.safeParse(parseJson(String(await gather(request, LARGEST_REQUEST))));
    if (!data) return void response.writeHead(400).end(JSON.stringify({ error: { message: USAGE } }));
    const id = `resp_${++asked}`;
    response.writeHead(200, { "content-type": data.stream ? "text/event-stream" : "application/json" });
    // A client gives up on a silent connection. Both formats allow blank lines before their content.
    const heartbeat = setInterval(() => response.write("\n"), HEARTBEAT_MS);
    const text = await ask({ ...questionOf(data), signal: closed.signal }).finally(() =>
      clearInterval(heartbeat),
    );
    const output = [{ type: "message", role: "assistant", content: [{ type: "output_text", text }] }];
    const whole = { id, object: "response", status: "completed", model: data.model, output };
    const events = [
      { type: "response.output_text.delta", delta: text },
      { type: "response.completed", response: whole },
    ].map((event) => `event: ${event.type}\ndata: ${asciiJson(event)}\n\n`);
    response.end(data.stream ? events.join("") : asciiJson(whole));
  };
  const server = createServer((request, response) =>
    answer(request, response).catch((error) => {
      failed.abort(error);
      response.destroy();
    }),
  );

  return {
    accept(connection) {
      connections.push(connection);
      server.emit("connection", connection);
    },
    failed: failed.signal,
    wasAsked: () => asked > 0,
    close() {
      closed.abort();
      for (const connection of connections) connection.destroy();
    },
  };
}

function questionOf({ instructions, input }: z.output<typeof requestSchema>): Question {
  const isRule = ({ role }: { role: string }): boolean => role === "system" || role === "developer";
  const rules = input.filter(isRule).flatMap(({ content }) => content);
  const parts = input.filter((message) => !isRule(message)).flatMap(({ content }): Attachment[] => content);
  const [first] = parts;
  const prompt = first && "text" in first ? first.text : "";
  return {
    system: [instructions, ...rules.map((part) => "text" in part && part.text)].filter(Boolean).join("\n\n"),
    prompt,
    attachments: parts.slice(prompt ? 1 : 0),
  };
}

/** Python's `requests` reads an event stream as Latin-1, and then splits its lines at some of those characters. */
function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\u007f-\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
