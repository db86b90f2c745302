import type { JSONValue, ModelMessage } from "ai";
import { InfrastructureError, messageOf, StopRun } from "../core/errors.ts";
import { type Judge, type Question, TooLong } from "../core/judge.ts";
import { type Gateway, type ModelChoice, modelLabel, type Wire } from "../core/model.ts";
import { isTooLong, languageModel, OPTION_KEYS } from "./client.ts";

export interface JudgeOptions {
  model: ModelChoice;
  wire: Wire;
  timeoutSec: number;
}

const EFFORT_OPTIONS: Record<Wire, (effort: string) => Record<string, JSONValue>> = {
  openai: (reasoningEffort) => ({ reasoningEffort }),
  responses: (reasoningEffort) => ({ reasoningEffort }),
  anthropic: (effort) => ({ effort }),
  google: (thinkingLevel) => ({ thinkingConfig: { thinkingLevel } }),
};

function promptOf({ prompt, attachments = [] }: Question): string | ModelMessage[] {
  if (attachments.length === 0) return prompt;
  const content = [...(prompt ? [{ text: prompt }] : []), ...attachments].map((part) =>
    "text" in part
      ? ({ type: "text", text: part.text } as const)
      : ({ type: "file", mediaType: part.mediaType, data: part.base64 } as const),
  );
  return [{ role: "user", content }];
}

/** A judge whose calls go through the gateway, so that they are retried, metered and kept to the budget. */
export function modelJudge(gateway: Gateway, { model, wire, timeoutSec }: JudgeOptions): Judge {
  const label = modelLabel(model);
  const ask = async (question: Question): Promise<string> => {
    const { system, effort, onCall = () => {}, signal } = question;
    const { generateText } = await import("ai");
    const session = gateway.open({ model, onCall });
    const timeout = AbortSignal.timeout(timeoutSec * 1000);
    const [reply] = await Promise.allSettled([
      session.hostUrls().then(async (urls) =>
        generateText({
          model: await languageModel(model.name, wire, urls),
          system: system || undefined,
          prompt: promptOf(question),
          ...(effort && { providerOptions: { [OPTION_KEYS[wire]]: EFFORT_OPTIONS[wire](effort) } }),
          maxRetries: 0,
          abortSignal: AbortSignal.any(signal ? [signal, timeout] : [timeout]),
        }),
      ),
    ]);
    const stop = await session.close();
    if (reply.status === "fulfilled") return reply.value.text;
    signal?.throwIfAborted();
    if (stop?.kind === "stop-run") throw new StopRun(stop.message);
    const complaint = timeout.aborted ? `no answer came within ${timeoutSec} s` : messageOf(reply.reason);
    if (!stop && isTooLong(complaint)) throw new TooLong(`${label}: ${complaint}`);
    throw new InfrastructureError("JUDGE_ERROR", stop?.message ?? `${label}: ${complaint}`);
  };
  return { model: label, ask };
}
