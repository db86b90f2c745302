import { Breakdown } from "../core/errors.ts";
import { gatewayEnv, type ModelCall, PLACEHOLDER_KEY, type Wire } from "../core/model.ts";
import type { Sandbox } from "../core/sandbox.ts";
import type { Env, Step } from "../core/task.ts";
import type { Trial } from "./trial.ts";

export interface ModelLine {
  urls: Record<Wire, string>;
  /** Aborts when the run stops or the provider refuses the key. */
  signal: AbortSignal;
  calls: ModelCall[];
}

/** Whether a task or a user handed this phase a real key, which has become the placeholder. */
export function expectsModel(...envs: Env[]): boolean {
  return envs.some((env) => Object.values(env).some((value) => value.includes(PLACEHOLDER_KEY)));
}

/** The addresses at which the placeholder works. */
export function baseUrlEnv(line: ModelLine | null): Env {
  return Object.fromEntries(
    Object.entries(line ? gatewayEnv(line.urls) : {}).filter(([name]) => name.endsWith("_URL")),
  );
}

/** Runs `work` with a way to the gateway. If its last call failed in transport, the result says nothing of the agent. */
export async function withModel<Value>(
  trial: Trial,
  step: Step,
  by: "agent" | "verifier",
  sandbox: Sandbox,
  work: (line: ModelLine) => Promise<Value>,
): Promise<Value> {
  const calls: ModelCall[] = [];
  const session = trial.gateway.open(by === "agent" ? trial.model : null, (call) => {
    calls.push(call);
    trial.store.append({ type: "spent", step: step.id, by, call });
  });
  const listener = await sandbox.listen(session.accept);
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  session.refused.addEventListener("abort", abort);
  trial.signal.addEventListener("abort", abort);
  if (trial.signal.aborted) abort();

  const [result] = await Promise.allSettled([
    work({ urls: session.urls(listener.port), signal: stop.signal, calls }),
  ]);
  trial.signal.removeEventListener("abort", abort);
  const fault = await session.close().finally(listener.close);
  if (fault) throw new Breakdown("ADAPTER_ERROR", `The ${by}'s last model call failed. ${fault}`);
  if (result.status === "rejected") throw result.reason;
  return result.value;
}
