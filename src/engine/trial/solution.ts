import { directory } from "../../core/files.ts";
import { PATHS, scriptCommand } from "../../core/paths.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import type { Step } from "../../core/task.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { Tail } from "../../lib/streams.ts";

/** Places a step's reference solution at /solution for as long as `work` takes. */
export async function withSolution<Value>(
  { solution }: Step,
  sandbox: Sandbox,
  work: () => Promise<Value>,
): Promise<Value> {
  if (!solution) return work();
  await sandbox.write([directory(PATHS.solution), ...uploadsOf(solution.files, PATHS.solution)]);
  const value = await work();
  await sandbox.remove([PATHS.solution]);
  return value;
}

/** Runs a step's reference solution with the agent's user, network and limits. Throws if that fails. */
export async function applySolution(step: Step, sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  const { user, timeoutSec, env, network } = step.agent;
  const output = new Tail(2000);
  await sandbox.setNetwork(network);
  const exit = await withSolution(step, sandbox, () =>
    sandbox.run({
      script: scriptCommand(`${PATHS.solution}/solve.sh`),
      env: { ...env, ...step.solution?.env },
      user,
      timeoutSec,
      signal,
      onStdout: output.push,
      onStderr: output.push,
    }),
  );
  if (exit.kind === "exited" && exit.code === 0) return;
  const how = exit.kind === "timeout" ? "timed out" : `exited with ${exit.code}`;
  throw new Error(`The reference solution of step ${step.id} ${how}. ${output.text()}`.trim());
}
