import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import type { LanguageModel } from "ai";
import { PLACEHOLDER_KEY, type Wire, type WireUrls } from "../core/model.ts";
import { gather } from "../lib/streams.ts";

/** The key of each wire's `providerOptions`. */
export const OPTION_KEYS: WireUrls = {
  openai: "chat",
  responses: "openai",
  anthropic: "anthropic",
  google: "google",
};

/** A model for the AI SDK that is reached through the gateway. Only the wire's own package is loaded. */
export async function languageModel(name: string, wire: Wire, urls: WireUrls): Promise<LanguageModel> {
  // It would print them on standard output, which may be carrying JSON.
  globalThis.AI_SDK_LOG_WARNINGS = false;
  const settings = { baseURL: urls[wire], apiKey: PLACEHOLDER_KEY, fetch: patientFetch };
  switch (wire) {
    case "openai":
      return (await import("@ai-sdk/openai-compatible")).createOpenAICompatible({
        ...settings,
        name: OPTION_KEYS.openai,
      })(name);
    case "responses":
      return (await import("@ai-sdk/openai")).createOpenAI(settings).responses(name);
    case "anthropic":
      return (await import("@ai-sdk/anthropic")).createAnthropic({
        ...settings,
        baseURL: `${urls.anthropic}/v1`,
      })(name);
    case "google":
      return (await import("@ai-sdk/google")).createGoogleGenerativeAI({
        ...settings,
        baseURL: `${urls.google}/v1beta`,
      })(name);
  }
}

/** Node's own fetch gives up after five silent minutes, and a model may think for longer. */
const patientFetch: typeof fetch = async (url, { method, headers, body, signal } = {}) => {
  const sent = request(String(url), {
    method,
    headers: Object.fromEntries(new Headers(headers)),
    signal: signal ?? undefined,
    agent: false,
  });
  const [answer] = (await once(sent.on("error", () => {}).end(body), "response")) as [IncomingMessage];
  return new Response(new Uint8Array(await gather(answer)), {
    status: answer.statusCode,
    headers: { "content-type": answer.headers["content-type"] ?? "" },
  });
};

/** Whether a provider's complaint is that the request does not fit the model's context. */
export function isTooLong(complaint: string): boolean {
  return /context.(length|window|size|limit)|too.(long|large)|maximum (number of tokens|prompt length)|exceeds.*tokens|token limit|range of input length/i.test(
    complaint,
  );
}
