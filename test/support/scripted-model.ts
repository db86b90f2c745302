import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

export const REAL_KEY = "dummy-upstream-key-0123456789";

/** Starts an HTTP server on loopback. `handle` gets each request with its body parsed. */
export async function serve(handle, host = "127.0.0.1") {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const text = String(await buffer(incoming));
    const request = {
      url: incoming.url,
      headers: incoming.headers,
      text,
      body: text ? JSON.parse(text) : {},
    };
    requests.push(request);
    await handle(request, response);
  });
  await new Promise((resolve) => server.listen(0, host, resolve));
  const { port } = server.address();
  const url = `http://${host}:${port}`;
  return {
    url,
    port,
    requests,
    env: {
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_KEY: REAL_KEY,
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: REAL_KEY,
    },
    close: () => server.close().closeAllConnections(),
  };
}

export function sse(events) {
  const frame = (event) =>
    `${event.type ? `event: ${event.type}\n` : ""}data: ${event === "[DONE]" ? event : JSON.stringify(event)}\n\n`;
  return events.map(frame).join("");
}

/**
 * A model that is a script. For each `RUN<<command>>` in the latest instruction it calls the agent's shell tool,
 * for each `USE<<tool>>` that tool, and then it says "All done.". Every reply is billed differently.
 */
export async function scriptedModel() {
  const sent = { calls: 0, input_tokens: 0, cached_tokens: 0, output_tokens: 0 };
  const server = await serve(({ url, body }, response) => {
    const wire = WIRES[url.split("?")[0]];
    if (!wire) return response.writeHead(404).end("{}");
    const call = ++sent.calls;
    const tokens = { fresh: 500 + call, cached: 300 + 2 * call, written: 10, output: 40 + 3 * call };
    sent.input_tokens += tokens.fresh + tokens.cached + tokens.written;
    sent.cached_tokens += tokens.cached;
    sent.output_tokens += tokens.output;
    const { whole, events } = wire(body, nextMove(body), tokens, `id${call}`);
    response.writeHead(200, { "content-type": body.stream ? "text/event-stream" : "application/json" });
    response.end(body.stream ? sse(events) : JSON.stringify(whole));
  });
  return { ...server, sent };
}

function nextMove({ messages, input }) {
  const parts = [messages ?? input ?? []]
    .flat()
    .flatMap((item) => (Array.isArray(item.content) ? item.content : [item]));
  const movesIn = (part) => [
    ...String(part.text ?? (part.role ? part.content : "")).matchAll(/(RUN|USE)<<(.*?)>>$/gm),
  ];
  const latest = parts.findLastIndex((part) => movesIn(part).length > 0);
  const answered = parts.slice(latest).filter(({ type }) => /^tool_result$|call_output$/.test(type)).length;
  const [, verb, what] = (latest >= 0 && movesIn(parts[latest])[answered]) || [];
  return { command: verb === "RUN" ? what : undefined, tool: verb === "USE" ? what : undefined };
}

const FINAL = "All done.";

const WIRES = {
  "/v1/messages": ({ model }, { command, tool }, { fresh, cached, written, output }, id) => {
    const call = (command || tool) && {
      type: "tool_use",
      id: `toolu_${id}`,
      name: tool ?? "Bash",
      input: tool ? {} : { command },
    };
    const usage = {
      input_tokens: fresh,
      cache_read_input_tokens: cached,
      cache_creation_input_tokens: written,
    };
    const message = { id, type: "message", role: "assistant", model, content: [] };
    const stop_reason = call ? "tool_use" : "end_turn";
    const delta = call
      ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) }
      : { type: "text_delta", text: FINAL };
    return {
      whole: {
        ...message,
        content: [call || { type: "text", text: FINAL }],
        stop_reason,
        usage: { ...usage, output_tokens: output },
      },
      events: [
        { type: "message_start", message: { ...message, usage: { ...usage, output_tokens: 1 } } },
        {
          type: "content_block_start",
          index: 0,
          content_block: call ? { ...call, input: {} } : { type: "text", text: "" },
        },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: output } },
        { type: "message_stop" },
      ],
    };
  },

  "/v1/responses": (body, { command, tool }, { fresh, cached, written, output }, id) => {
    const item = responsesItem(body, command, tool, id);
    const input_tokens = fresh + cached + written;
    const usage = {
      input_tokens,
      input_tokens_details: { cached_tokens: cached },
      output_tokens: output,
      total_tokens: input_tokens + output,
    };
    return {
      whole: { id, model: body.model, output: [item], usage },
      events: [
        { type: "response.created", response: { id, usage: null } },
        { type: "response.output_item.done", output_index: 0, item },
        { type: "response.completed", response: { id, usage } },
      ],
    };
  },

  "/v1/chat/completions": ({ stream_options }, _move, { fresh, cached, written, output }, id) => {
    const usage = {
      prompt_tokens: fresh + cached + written,
      prompt_tokens_details: { cached_tokens: cached },
      completion_tokens: output,
    };
    const message = { role: "assistant", content: FINAL };
    const closing = stream_options?.include_usage ? [{ id, choices: [], usage }] : [];
    return {
      whole: { id, choices: [{ message, finish_reason: "stop" }], usage },
      events: [{ id, choices: [{ delta: message, finish_reason: "stop" }] }, ...closing, "[DONE]"],
    };
  },
};

function responsesItem({ input }, command, tool, id) {
  if (!command && !tool)
    return { type: "message", id, role: "assistant", content: [{ type: "output_text", text: FINAL }] };
  // Newer models get one tool that runs JavaScript, in which the others are functions.
  if (input.some(({ type }) => type === "additional_tools")) {
    return {
      type: "custom_tool_call",
      call_id: id,
      name: "exec",
      input: `text(await tools.exec_command(${JSON.stringify({ cmd: command })}))`,
    };
  }
  const [, namespace, name] = /^(mcp__.+)__(.+)$/.exec(tool) ?? [undefined, undefined, "exec_command"];
  return {
    type: "function_call",
    call_id: id,
    namespace,
    name,
    arguments: JSON.stringify(tool ? {} : { cmd: command }),
  };
}
