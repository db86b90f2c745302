import type { Check, Probe, Step } from "../core/task.ts";
import { type Findings, ifProbeFailed, probeSealed, probeShared } from "./probe.ts";
import { score } from "./score.ts";
import type { Trial } from "./trial.ts";
import { Workspace } from "./workspace.ts";

/** Whether a verifier gives a usable result on the task's untouched environment. If so, a delivery broke it. */
export function passesControl(trial: Trial, step: Step, check: Check, probe: Probe): Promise<boolean> {
  return trial.controls.get(JSON.stringify([trial.task.name, step.id, check.id]), async () => {
    const findings = await probeUntouched(trial, step, probe).catch(ifProbeFailed(() => null));
    if (!findings) return false;
    await trial.store.folder(step.id).show(`${check.id}-control`, findings.files);
    return (await score(trial, check, findings, async () => "")).status !== "unusable";
  });
}

async function probeUntouched(trial: Trial, step: Step, probe: Probe): Promise<Findings> {
  const { steps } = trial.task;
  const workspace = await Workspace.open(trial, {});
  try {
    for (const earlier of steps.slice(0, steps.indexOf(step) + 1)) {
      // A later step's setup may count on work that nobody has done here.
      await workspace
        .setUp({ ...earlier, healthcheck: undefined })
        .catch(() => trial.signal.throwIfAborted());
    }
    const artifacts = await workspace.collect(step);
    const { place } = probe;
    return await (place.kind === "shared"
      ? probeShared(trial, step, probe, workspace)
      : probeSealed(trial, step, probe, place.environment, artifacts));
  } finally {
    await workspace.close();
  }
}
