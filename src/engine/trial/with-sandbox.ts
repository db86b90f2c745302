import type { Base, Sandbox, SandboxProvider } from "../../core/sandbox.ts";
import type { Environment, Network } from "../../core/task.ts";
import { untilStopped } from "../../lib/until-stopped.ts";
import { awaitHealthy } from "./healthcheck.ts";
import type { Trial } from "./trial.ts";

export interface SandboxRequest {
  environment: Environment;
  /** The policy that the work is going to set. The environment's own when absent. */
  network?: Network;
  /** The trial's own when absent. */
  sandboxes?: SandboxProvider;
}

/** Starts a fresh sandbox that holds nothing of the trial, waits until it is healthy, and closes it after `work`. */
export async function withSandbox<Value>(
  trial: Trial,
  { environment, network = environment.network, sandboxes = trial.sandboxes }: SandboxRequest,
  work: (sandbox: Sandbox, base: Base) => Promise<Value>,
): Promise<Value> {
  const base = await untilStopped(sandboxes.prepare(environment), trial.signal);
  const sandbox = await base.start({ networks: [network], privatePaths: false });
  try {
    await awaitHealthy(sandbox, environment.healthcheck, trial.signal);
    return await work(sandbox, base);
  } finally {
    await sandbox.close();
  }
}
