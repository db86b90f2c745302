import { InfrastructureError, messageOf, StopRun } from "../core/errors.ts";
import { type Judge, type Question, TooLong } from "../core/judge.ts";
import { type Gateway, type ModelChoice, modelLabel, type Wire } from "../core/model.ts";
import { isTooLong, languageModel } from "./client.ts";

export interface JudgeOptions {
  model: ModelChoice;
  wire: Wire;
  timeoutSec: number;
}

/** A judge whose calls go through the gateway, so that they are retried, metered and kept to the budget. */
export function modelJudge(gateway: Gateway, { model, wire, timeoutSec }: JudgeOptions): Judge {
  const label = modelLabel(model);
  const ask = async ({ system, prompt, onCall = () => {}, signal }: Question): Promise<string> => {
    const { generateText } = await import("ai");
    const session = gateway.open({ model, onCall });
    const timeout = AbortSignal.timeout(timeoutSec * 1000);
    const [reply] = await Promise.allSettled([
      session.hostUrls().then(async (urls) =>
        generateText({
          model: await languageModel(model.name, wire, urls),
          system,
          prompt,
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
