import { type CaseRun, WORKSPACE } from "../../core/commission.ts";
import { directory, type StoredFile } from "../../core/files.ts";
import type { Environment, Step } from "../../core/task.ts";
import { Tail } from "../../lib/streams.ts";
import { named } from "../../lib/text/words.ts";
import { asProbe, EVIDENCE_LIMITS, retryOnce } from "../trial/probe.ts";
import { Recorder, relativeTo } from "../trial/recorder.ts";
import type { Trial } from "../trial/trial.ts";
import { inDelivery, placed, storedText, unpacked, withFiles } from "./files.ts";
import { exitGate, outputGate, watchInputs } from "./gates.ts";
import { type RuntimeUse, runWithServices } from "./runtime.ts";

export const LONGEST_LOG = 2 ** 20;

/** What a delivery did on one case, as seen from outside it. */
export interface Ran {
  /** The first gate that it failed. */
  gate: string | null;
  output: StoredFile[];
  logs: StoredFile[];
  use?: RuntimeUse;
}

/** Runs a delivery on one case, in a sandbox that holds the two of them alone. */
export function runCase(
  trial: Trial,
  step: Step,
  environment: Environment,
  run: CaseRun,
  delivery: StoredFile[],
): Promise<Ran> {
  return retryOnce(
    () => runOnce(trial, step, environment, run, delivery),
    () => ({ gate: "It broke its sandbox.", output: [], logs: [] }),
  );
}

function runOnce(
  trial: Trial,
  step: Step,
  environment: Environment,
  run: CaseRun,
  delivery: StoredFile[],
): Promise<Ran> {
  const { store, secrets } = trial;
  const { objects } = store;
  const files = [
    ...unpacked(WORKSPACE.delivery, delivery, objects),
    ...placed(run.inputs),
    directory(WORKSPACE.output, 0o777),
  ];
  return withFiles(trial, { environment, files }, async (sandbox) => {
    const inputGate = await watchInputs(sandbox, files);
    const log = new Tail(LONGEST_LOG);
    const { timeoutSec } = run;
    const command = { script: inDelivery(run.command), timeoutSec, onStdout: log.push, onStderr: log.push };
    return asProbe(trial, async () => {
      const { exit, use, overrun } = await runWithServices(
        trial,
        step,
        sandbox,
        { ...run, by: "runtime", offline: environment.network.mode !== "public" },
        command,
      );
      await sandbox.quell();
      const recorder = new Recorder(sandbox, objects, secrets);
      const recorded = await recorder.record(await sandbox.list([WORKSPACE.output]), EVIDENCE_LIMITS);
      const output = relativeTo(WORKSPACE.output, recorded);
      const oversized = recorder.takeLeftOut();
      const gate =
        overrun ??
        exitGate(exit, timeoutSec) ??
        (await inputGate()) ??
        (oversized.length > 0 ? `Its output is too large: ${named(oversized)}.` : null) ??
        (await outputGate(run.outputs, output, objects));
      const logs = [await storedText(objects, "delivery.log", secrets.maskText(log.text()))];
      return { gate, output: output.filter(({ path }) => path !== ""), logs, use };
    });
  });
}
