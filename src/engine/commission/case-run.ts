import { WORKSPACE } from "../../core/commission.ts";
import { directory, type StoredFile } from "../../core/files.ts";
import type { Step } from "../../core/task.ts";
import { Tail } from "../../lib/streams.ts";
import { listSome } from "../../lib/text/words.ts";
import { EVIDENCE_LIMITS, retryOnce, wrapProbeErrors } from "../trial/probe.ts";
import { Recorder, relativeTo } from "../trial/recorder.ts";
import type { Trial } from "../trial/trial.ts";
import type { StagedProbe } from "./evaluation.ts";
import {
  inDelivery,
  LONGEST_LOG,
  placementUploads,
  storedText,
  unpacked,
  withSandboxHolding,
} from "./files.ts";
import { withFixture } from "./fixture.ts";
import { exitGate, outputGate, watchInputs } from "./gates.ts";
import { type RuntimeUse, runWithServices } from "./runtime.ts";

/** What a delivery did on one case, as seen from outside it. */
export interface CaseRunResult {
  /** The first gate that it failed. */
  gate: string | null;
  output: StoredFile[];
  logs: StoredFile[];
  /** What the fixture server saved. */
  fixture?: StoredFile[];
  use?: RuntimeUse;
}

/** Runs a delivery on one case, in a sandbox that holds the two of them alone. */
export function runCase(
  trial: Trial,
  step: Step,
  probe: StagedProbe,
  delivery: StoredFile[],
): Promise<CaseRunResult> {
  return retryOnce(
    () => runOnce(trial, step, probe, delivery),
    () => ({ gate: "It broke its sandbox.", output: [], logs: [] }),
  );
}

function runOnce(
  trial: Trial,
  step: Step,
  probe: StagedProbe,
  delivery: StoredFile[],
): Promise<CaseRunResult> {
  const { environment, first: run } = probe;
  const { store, secrets } = trial;
  const { objects } = store;
  const files = [
    ...unpacked(WORKSPACE.delivery, delivery, objects),
    ...placementUploads(run.inputs),
    directory(WORKSPACE.output, 0o777),
  ];
  return withSandboxHolding(trial, { environment, files }, async (sandbox) => {
    const inputGate = await watchInputs(sandbox, files);
    const log = new Tail(LONGEST_LOG);
    const { timeoutSec } = run;
    const command = { script: inDelivery(run.command), timeoutSec, onStdout: log.push, onStderr: log.push };
    return wrapProbeErrors(trial, async () => {
      const options = { ...run, by: "runtime", offline: environment.network.mode !== "public" } as const;
      const { value, recorded: fixture } = await withFixture(trial, probe, sandbox, () =>
        runWithServices(trial, step, sandbox, options, command),
      );
      const { exit, use, overrun } = value;
      await sandbox.forceKillAll();
      const recorder = new Recorder(sandbox, objects, secrets);
      const recorded = await recorder.record(await sandbox.list([WORKSPACE.output]), EVIDENCE_LIMITS);
      const output = relativeTo(WORKSPACE.output, recorded);
      const oversized = recorder.takeLeftOut();
      const gate =
        overrun ??
        exitGate(exit, timeoutSec) ??
        (await inputGate()) ??
        (oversized.length > 0 ? `Its output is too large: ${listSome(oversized)}.` : null) ??
        (await outputGate(run, output, objects));
      const logs = [await storedText(objects, "delivery.log", secrets.maskText(log.text()))];
      return { gate, output: output.filter(({ path }) => path !== ""), logs, fixture, use };
    });
  });
}
