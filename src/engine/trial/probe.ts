import type { Scoring } from "../../core/benchmark.ts";
import { DISK_WAS_FULL } from "../../core/blame.ts";
import { InfrastructureError, messageOf } from "../../core/errors.ts";
import { directory, type StoredFile } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Evidence } from "../../core/records.ts";
import type { Exit, Sandbox, Shell } from "../../core/sandbox.ts";
import type { Check, Environment, Probe, Step } from "../../core/task.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { type CollectedArtifact, placeArtifacts } from "./artifacts.ts";
import { withBaseFiles } from "./large-artifacts.ts";
import { expectsModel, runWithGateway, withModel } from "./model-access.ts";
import { Recorder, relativeTo } from "./recorder.ts";
import { isInterruption, type Trial } from "./trial.ts";
import { withSandbox } from "./with-sandbox.ts";
import { logFolders, type Workspace } from "./workspace.ts";

export const EVIDENCE_LIMITS = { file: 256 * 2 ** 20, total: 2 ** 30 };

/** What a probe left in /logs/verifier. */
export interface ProbeOutput extends Omit<Evidence, "files"> {
  files: StoredFile[];
}

/** A probe failed in a sandbox that had started. The delivery may be the cause, as when it removes the verifier's user. */
class ProbeFailure extends Error {}

/** A handler for `catch` that lets every other error pass. */
export function ifProbeFailed<Value>(handle: (reason: string) => Value): (error: unknown) => Value {
  return (error) => {
    if (error instanceof ProbeFailure) return handle(`it could not run. ${error.message}`);
    throw error;
  };
}

/**
 * The first failure may be the machine's fault, so `work` is tried again in a fresh sandbox. A second failure is the
 * delivery's or the task's.
 */
export function retryOnce<Value>(
  work: () => Promise<Value>,
  giveUp: (reason: string) => Value,
): Promise<Value> {
  return work().catch(ifProbeFailed(work)).catch(ifProbeFailed(giveUp));
}

export function unusable(reason: string): Scoring {
  return { status: "unusable", reason };
}

/** Turns an exception from `work` into a `ProbeFailure`, unless its cause is already known. */
export async function wrapProbeErrors<Value>(trial: Trial, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof InfrastructureError || isInterruption(trial, error)) throw error;
    throw new ProbeFailure(messageOf(error));
  }
}

/** Runs beside the agent's live services, with tests and evidence that they cannot reach. */
export async function probeShared(
  trial: Trial,
  step: Step,
  probe: Probe,
  workspace: Workspace,
): Promise<ProbeOutput> {
  const { sandbox } = workspace;
  await wrapProbeErrors(trial, () => workspace.useNetwork(probe.network));
  const view = await sandbox.openPrivateView();
  try {
    return await wrapProbeErrors(trial, () =>
      runTests(trial, step, probe, { environment: trial.task.environment, sandbox, shell: view }),
    );
  } finally {
    await view.close();
  }
}

/** Runs in a fresh sandbox that gets nothing of the agent's but the artifacts. */
export async function probeSealed(
  trial: Trial,
  step: Step,
  probe: Probe,
  environment: Environment,
  artifacts: CollectedArtifact[],
): Promise<ProbeOutput> {
  return withSandbox(trial, { environment, network: probe.network }, async (sandbox, base) => {
    const placed: CollectedArtifact[] = [];
    for (const each of artifacts)
      placed.push(
        each.onBase && each.onBase.digest !== base.digest
          ? await withBaseFiles(trial, each, each.onBase)
          : each,
      );
    await sandbox.write(logFolders(PATHS.agentLogs, PATHS.artifacts));
    return wrapProbeErrors(trial, async () => {
      await placeArtifacts(placed, sandbox, trial.store.objects);
      // An artifact may have brought a reward, or tests, of its own.
      await sandbox.remove([PATHS.verifierLogs, ...(probe.tests.length > 0 ? [PATHS.tests] : [])]);
      await sandbox.setNetwork(probe.network);
      return runTests(trial, step, probe, { environment, sandbox, shell: sandbox });
    });
  });
}

/** Runs a probe's command on its tests. If it expects a model, it reaches one through the gateway. */
async function runTests(
  trial: Trial,
  step: Step,
  probe: Probe,
  { environment, sandbox, shell }: { environment: Environment; sandbox: Sandbox; shell: Shell },
): Promise<ProbeOutput> {
  const tests = probe.tests.flatMap((folder) => [directory(PATHS.tests), ...uploadsOf(folder, PATHS.tests)]);
  await shell.write([...logFolders(PATHS.verifierLogs), ...tests]);
  const command = { script: probe.command, user: probe.user, env: probe.env, timeoutSec: probe.timeoutSec };
  const caller = expectsModel(environment.env, probe.env) ? sandbox : null;
  return runVerifier(trial, { sandbox, shell }, async () => {
    const { value: exit, fault } = await withModel(
      trial,
      step,
      { by: "verifier", sandbox: caller },
      (connection) => runWithGateway(shell, command, connection, trial.signal),
    );
    if (fault) throw new InfrastructureError("ADAPTER_ERROR", fault);
    return exit;
  });
}

/** Runs any verifier, a check's or a commission's, and stores what it left in /logs/verifier. */
export async function runVerifier(
  trial: Trial,
  { sandbox, shell = sandbox }: { sandbox: Sandbox; shell?: Shell },
  run: () => Promise<Exit>,
): Promise<ProbeOutput> {
  sandbox.takeDiskWasFull();
  const exit = await run();
  if (sandbox.takeDiskWasFull() && !(await sandbox.selfInflictedFault()))
    throw new InfrastructureError("HARNESS_ERROR", DISK_WAS_FULL);
  // A link is no evidence: it could name a file that the agent wrote.
  const listed = (await shell.list([PATHS.verifierLogs])).filter(({ kind }) => kind === "file");
  const files = await new Recorder(shell, trial.store.objects, trial.secrets).record(listed, EVIDENCE_LIMITS);
  return { exit, files: relativeTo(PATHS.verifierLogs, files) };
}

export async function keepEvidence(
  { store }: Trial,
  step: Step,
  check: Check,
  { files, ...rest }: ProbeOutput,
): Promise<void> {
  await store.folder(step.id).show(check.id, files);
  const evidence = { ...rest, files: await store.objects.putJson(files) };
  await store.objects.flush();
  store.append({ type: "probed", step: step.id, check: check.id, evidence });
}
