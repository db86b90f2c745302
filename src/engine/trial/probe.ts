import { DISK_WAS_FULL } from "../../core/blame.ts";
import { Breakdown, messageOf } from "../../core/errors.ts";
import { directory, type StoredFile } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Evidence } from "../../core/records.ts";
import type { Sandbox, Shell } from "../../core/sandbox.ts";
import type { Check, Environment, Probe, Step } from "../../core/task.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { type CollectedArtifact, placeArtifacts } from "./artifacts.ts";
import { awaitHealthy } from "./healthcheck.ts";
import { madeWhole } from "./large-artifacts.ts";
import { expectsModel, runOnLine, withModel } from "./model-access.ts";
import { Recorder, relativeTo } from "./recorder.ts";
import { isInterruption, type Trial } from "./trial.ts";
import { logFolders, type Workspace } from "./workspace.ts";

export const EVIDENCE_LIMITS = { file: 256 * 2 ** 20, total: 2 ** 30 };

/** What a probe left in /logs/verifier. */
export interface Findings extends Omit<Evidence, "files"> {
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

export async function asProbe<Value>(trial: Trial, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Breakdown || isInterruption(trial, error)) throw error;
    throw new ProbeFailure(messageOf(error));
  }
}

/** Runs beside the agent's live services, with tests and evidence that they cannot reach. */
export async function probeShared(
  trial: Trial,
  step: Step,
  probe: Probe,
  workspace: Workspace,
): Promise<Findings> {
  const { sandbox } = workspace;
  await asProbe(trial, () => workspace.useNetwork(probe.network));
  const view = await sandbox.openPrivateView();
  try {
    return await asProbe(trial, () =>
      runProbe(trial, step, probe, { environment: trial.task.environment, sandbox, shell: view }),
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
): Promise<Findings> {
  const base = await trial.sandboxes.prepare(environment);
  const placed: CollectedArtifact[] = [];
  for (const each of artifacts)
    placed.push(
      each.onBase && each.onBase.digest !== base.digest ? await madeWhole(trial, each, each.onBase) : each,
    );
  const sandbox = await base.start({ networks: [probe.network], privatePaths: false });
  try {
    await awaitHealthy(sandbox, environment.healthcheck, trial.signal);
    await sandbox.write(logFolders(PATHS.agentLogs, PATHS.artifacts));
    return await asProbe(trial, async () => {
      await placeArtifacts(placed, sandbox, trial.store.objects);
      // An artifact may have brought a reward, or tests, of its own.
      await sandbox.remove([PATHS.verifierLogs, ...(probe.tests.length > 0 ? [PATHS.tests] : [])]);
      await sandbox.setNetwork(probe.network);
      return runProbe(trial, step, probe, { environment, sandbox, shell: sandbox });
    });
  } finally {
    await sandbox.close();
  }
}

async function runProbe(
  trial: Trial,
  step: Step,
  probe: Probe,
  site: { environment: Environment; sandbox: Sandbox; shell: Shell },
): Promise<Findings> {
  const { environment, sandbox, shell } = site;
  const tests = probe.tests.flatMap((folder) => [directory(PATHS.tests), ...uploadsOf(folder, PATHS.tests)]);
  await shell.write([...logFolders(PATHS.verifierLogs), ...tests]);
  sandbox.takeDiskWasFull();
  const command = { script: probe.command, user: probe.user, env: probe.env, timeoutSec: probe.timeoutSec };
  const caller = expectsModel(environment.env, probe.env) ? sandbox : null;
  const { value: exit, fault } = await withModel(trial, step, { by: "verifier", sandbox: caller }, (line) =>
    runOnLine(shell, command, line, trial.signal),
  );
  if (fault) throw new Breakdown("ADAPTER_ERROR", fault);

  if (sandbox.takeDiskWasFull() && !(await sandbox.selfInflictedFault()))
    throw new Breakdown("HARNESS_ERROR", DISK_WAS_FULL);
  // A link is no evidence: it could name a file that the agent wrote.
  const listed = (await shell.list([PATHS.verifierLogs])).filter(({ kind }) => kind === "file");
  const files = await new Recorder(shell, trial.store.objects, trial.secrets).record(listed, EVIDENCE_LIMITS);
  return { exit, files: relativeTo(PATHS.verifierLogs, files) };
}

export async function keepEvidence(
  { store }: Trial,
  step: Step,
  check: Check,
  { files, ...rest }: Findings,
): Promise<void> {
  await store.folder(step.id).show(check.id, files);
  const evidence = { ...rest, files: await store.objects.putJson(files) };
  await store.objects.flush();
  store.append({ type: "probed", step: step.id, check: check.id, evidence });
}
