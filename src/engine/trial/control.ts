import type { Scoring } from "../../core/benchmark.ts";
import type { StoredFile } from "../../core/files.ts";
import type { Check, Probe, Step } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { judgesFor } from "./judges.ts";
import type { ProbeOutput } from "./probe.ts";
import { ifProbeFailed, probeSealed, probeShared, unusable } from "./probe.ts";
import { toUploads } from "./recorder.ts";
import { score } from "./score.ts";
import type { Trial } from "./trial.ts";
import { taskKey } from "./trial.ts";
import { Workspace } from "./workspace.ts";

/** What a verifier gives on the task's untouched environment, with these files written over it, if any. */
export function untouchedResult(
  trial: Trial,
  step: Step,
  check: Check,
  probe: Probe,
  files: StoredFile[] = [],
): Promise<Scoring> {
  const contents = files.map((file) => [file.path, file.kind === "file" ? file.blob : file.kind]);
  return runControl(trial, step, check, contents, async (scope) => {
    const output = await probeUntouched(trial, step, probe, files);
    if (files.length === 0) await trial.store.folder(step.id).show(`${check.id}-control`, output.files);
    return score(trial, check, output, async () => "", judgesFor(trial, step, scope));
  });
}

/**
 * Runs a control: scores a check on an input that no agent made, once for all the trials of a run. `input` is part of
 * the cache key.
 */
export function runControl(
  trial: Trial,
  step: Step,
  check: Check,
  input: unknown,
  probeAndScore: (scope: string) => Promise<Scoring>,
): Promise<Scoring> {
  const key = digestOf([taskKey(trial), step.id, check.id, input]);
  return trial.controls.get(key, () => probeAndScore(key).catch(ifProbeFailed(unusable)));
}

/** Whether a step can be set up where no agent has worked. */
export function setsUpUntouched(trial: Trial, step: Step): Promise<boolean> {
  return trial.baseFacts.setsUp.get(`${taskKey(trial)} ${step.id}`, () =>
    inUntouched(trial, step, (workspace) =>
      workspace.setUp(step).then(
        () => true,
        () => trial.signal.throwIfAborted() ?? false,
      ),
    ),
  );
}

function probeUntouched(trial: Trial, step: Step, probe: Probe, files: StoredFile[]): Promise<ProbeOutput> {
  return inUntouched(trial, step, async (workspace) => {
    await trySetUp(trial, workspace, step);
    await workspace.sandbox.write(toUploads(files, trial.store.objects));
    const artifacts = await workspace.collect(step);
    const { place } = probe;
    return place.kind === "shared"
      ? probeShared(trial, step, probe, workspace)
      : probeSealed(trial, step, probe, place.environment, artifacts);
  });
}

/** In a workspace where the steps before this one have been set up, and none has been done. */
async function inUntouched<Value>(
  trial: Trial,
  step: Step,
  work: (workspace: Workspace) => Promise<Value>,
): Promise<Value> {
  const { steps } = trial.task;
  const workspace = await Workspace.open(trial, {});
  try {
    for (const earlier of steps.slice(0, steps.indexOf(step))) await trySetUp(trial, workspace, earlier);
    return await work(workspace);
  } finally {
    await workspace.close();
  }
}

/** A later step's setup may fail here, since it can depend on an agent's earlier work. */
function trySetUp({ signal }: Trial, workspace: Workspace, step: Step): Promise<void> {
  return workspace.setUp({ ...step, healthcheck: undefined }).catch(() => signal.throwIfAborted());
}
