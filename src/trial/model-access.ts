import { gatewayEnv, type ModelCall, PLACEHOLDER_KEY, type Wire } from "../core/model.ts";
import { type Command, type Exit, KILLED, type Sandbox, type Shell } from "../core/sandbox.ts";
import type { Env, Step } from "../core/task.ts";
import type { Trial } from "./trial.ts";

export interface ModelLine {
  urls: Record<Wire, string>;
  refused: AbortSignal;
  calls: ModelCall[];
}

/** Whether a task or a user handed this phase a real key, which has become the placeholder. */
export function expectsModel(...envs: Env[]): boolean {
  return envs.some((env) => Object.values(env).some((value) => value.includes(PLACEHOLDER_KEY)));
}

/** The addresses at which the placeholder works. */
function baseUrlEnv(line: ModelLine | null): Env {
  return Object.fromEntries(
    Object.entries(line ? gatewayEnv(line.urls) : {}).filter(([name]) => name.endsWith("_URL")),
  );
}

/**
 * Runs `work` with a way from `sandbox` to the gateway, if a sandbox is given.
 * `fault` is what its last call failed with, if the provider was at fault.
 */
export async function withModel<Value>(
  trial: Trial,
  step: Step,
  by: "agent" | "verifier",
  sandbox: Sandbox | null,
  work: (line: ModelLine | null) => Promise<Value>,
): Promise<{ value: Value; fault?: string }> {
  if (!sandbox) return { value: await work(null) };
  const calls: ModelCall[] = [];
  const session = trial.gateway.open(by === "agent" ? trial.model : null, (call) => {
    calls.push(call);
    trial.store.append({ type: "spent", step: step.id, by, call });
  });
  const listener = await sandbox.listen(session.accept);
  const [result] = await Promise.allSettled([
    work({ urls: session.urls(listener.port), refused: session.refused, calls }),
  ]);
  const fault = await session.close().finally(listener.close);
  if (result.status === "rejected") throw result.reason;
  return { value: result.value, ...(fault && { fault: `The ${by}'s last model call failed. ${fault}` }) };
}

/** Runs a command that can call the model. A refused key kills it, since some CLIs would retry for minutes. */
export async function runOnLine(
  shell: Shell,
  command: Command,
  line: ModelLine | null,
  signal: AbortSignal,
): Promise<Exit> {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const causes = line ? [signal, line.refused] : [signal];
  for (const cause of causes) cause.addEventListener("abort", abort);
  if (causes.some(({ aborted }) => aborted)) abort();
  try {
    return await shell.run({ ...command, env: { ...command.env, ...baseUrlEnv(line) }, signal: stop.signal });
  } catch (error) {
    if (signal.aborted || error !== stop.signal.reason) throw error;
    return { kind: "exited", code: KILLED };
  } finally {
    for (const cause of causes) cause.removeEventListener("abort", abort);
  }
}
