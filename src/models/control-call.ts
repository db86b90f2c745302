import type { Wire } from "../core/model.ts";
import { ask, type Exchange, readWhole } from "./exchange.ts";
import type { Meter } from "./meter.ts";
import { toRequest } from "./routes.ts";

const TIMEOUT_MS = 60_000;
const PROMPT = "Reply with OK.";
const MESSAGES = [{ role: "user", content: PROMPT }];

const SMALLEST: Record<Wire, { path: string; body: object }> = {
  openai: { path: "/chat/completions", body: { messages: MESSAGES } },
  responses: { path: "/responses", body: { input: MESSAGES, store: false } },
  anthropic: { path: "/v1/messages", body: { messages: MESSAGES, max_tokens: 16 } },
  google: {
    path: "/v1beta/models/model:generateContent",
    body: { contents: [{ role: "user", parts: [{ text: PROMPT }] }] },
  },
};

/**
 * Sends the smallest request to the model that refused this one. If that is answered, the refusal was about the
 * request. Resolves to the answer's meter, or to `null` if it is refused too.
 */
export async function controlCall(refused: Exchange): Promise<Meter | null> {
  const { wire, name } = refused.request;
  const { path, body } = SMALLEST[wire];
  const route = { wire, method: "POST", path, isBilled: true };
  const options = {
    ...refused,
    request: toRequest(route, Buffer.from(JSON.stringify(body)), name),
    headers: { "content-type": "application/json", "anthropic-version": "2023-06-01" },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  const ending = await ask(options)
    .then((answer) => readWhole(options, answer))
    .catch(() => null);
  return ending?.kind === "answered" ? ending.meter : null;
}
