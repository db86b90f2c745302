import type { StoredFile } from "../../core/files.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import type { Environment } from "../../core/task.ts";
import { Recorder, type SizeLimits } from "./recorder.ts";
import type { Trial } from "./trial.ts";
import { withSandbox } from "./with-sandbox.ts";

/** Looks into a fresh sandbox of the task's own environment, in which no agent has worked. */
export function withUntouchedSandbox<Value>(
  trial: Trial,
  look: (sandbox: Sandbox) => Promise<Value>,
): Promise<Value> {
  const { environment } = trial.task;
  const bare: Environment = {
    ...environment,
    network: { mode: "no-network" },
    healthcheck: undefined,
    compose: environment.compose?.definesMain ? environment.compose : undefined,
  };
  return withSandbox(trial, { environment: bare }, look);
}

/**
 * A snapshot holds only changes, so what they replaced is read from the base.
 * A file that is over the limits comes with an empty `blob`.
 */
export async function readBase(
  trial: Trial,
  paths: string[],
  isWanted: (path: string) => boolean,
  limits?: SizeLimits,
): Promise<StoredFile[]> {
  if (paths.length === 0) return [];
  return withUntouchedSandbox(trial, async (sandbox) => {
    const listed = (await sandbox.list(paths)).filter(({ path }) => isWanted(path));
    const recorded = await new Recorder(sandbox, trial.store.objects, trial.secrets).record(listed, limits);
    const stored = new Map(recorded.map((file) => [file.path, file]));
    return listed.map((file) => stored.get(file.path) ?? { ...file, blob: "" });
  });
}
