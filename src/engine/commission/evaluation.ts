import { type CaseRun, EVIDENCE, WORKSPACE } from "../../core/commission.ts";
import type { StoredFile, Upload } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Environment, Probe, Step } from "../../core/task.ts";
import { Tail } from "../../lib/streams.ts";
import { type ProbeOutput, runVerifier, wrapProbeErrors } from "../trial/probe.ts";
import type { Trial } from "../trial/trial.ts";
import { logFolders } from "../trial/workspace.ts";
import { below, LONGEST_LOG, placementUploads, storedText, unpacked, withSandboxHolding } from "./files.ts";
import { runWithServices } from "./runtime.ts";

/** A sealed probe in two stages. */
export type StagedProbe = Probe & { first: CaseRun; environment: Environment };

export function asStagedProbe(probe: Probe | null): StagedProbe {
  if (!probe?.first || probe.place.kind !== "sealed")
    throw new Error("A commission's check needs a sealed probe that first runs the delivery.");
  return { ...probe, first: probe.first, environment: probe.place.environment };
}

/** A delivery, and what its run on a case left. */
export interface Evaluated {
  delivery: StoredFile[];
  output: StoredFile[];
  /** What the delivery printed. */
  logs?: StoredFile[];
  /** What the fixture server saved. */
  fixture?: StoredFile[];
}

/** What a sandbox holds in which the task's own code runs. */
export function evaluatorFiles(
  { store: { objects } }: Trial,
  { first, tests }: StagedProbe,
  { delivery, output, logs = [], fixture }: Evaluated,
): Upload[] {
  return [
    ...unpacked(WORKSPACE.delivery, delivery, objects),
    ...unpacked(WORKSPACE.output, output, objects),
    ...unpacked(WORKSPACE.logs, logs, objects),
    ...(fixture ? unpacked(WORKSPACE.fixture, fixture, objects) : []),
    ...placementUploads([...first.inputs, ...first.withheld]),
    ...logFolders(PATHS.verifierLogs, PATHS.tests),
    ...placementUploads(tests.map((each) => ({ at: PATHS.tests, files: each }))),
  ];
}

/** The second stage: the probe's own command reads the output, in a sandbox in which the delivery never ran. */
export async function evaluate(
  trial: Trial,
  step: Step,
  probe: StagedProbe,
  evaluated: Evaluated,
): Promise<ProbeOutput> {
  const { first, environment, network, command, env, user, timeoutSec } = probe;
  const { store, secrets } = trial;
  const { objects } = store;
  const files = evaluatorFiles(trial, probe, evaluated);
  const sandboxes = first.evaluatesOnHost ? await trial.onThisMachine.unisolated() : trial.sandboxes;
  return withSandboxHolding(trial, { sandboxes, environment, network, files }, async (sandbox) => {
    const [stdout, stderr] = [new Tail(16 * LONGEST_LOG), new Tail(LONGEST_LOG)];
    const script = `cd ${PATHS.tests} || exit\n${command}`;
    const options = { ...first, by: "verifier", budget: { searches: 0 } } as const;
    const logged = { script, timeoutSec, env, user, onStdout: stdout.push, onStderr: stderr.push };
    const { exit, files: saved } = await wrapProbeErrors(trial, () =>
      runVerifier(
        trial,
        { sandbox },
        async () => (await runWithServices(trial, step, sandbox, options, logged)).exit,
      ),
    );
    const texts = {
      [EVIDENCE.stdout]: stdout.text(),
      [EVIDENCE.stderr]: stderr.text(),
      [EVIDENCE.status]: exit.kind === "exited" ? String(exit.code) : exit.kind,
    };
    const logs = Object.entries(texts).map(([name, text]) =>
      storedText(objects, name, secrets.maskText(text)),
    );
    return {
      exit,
      files: [...below(EVIDENCE.saved, saved), ...(await Promise.all(logs))],
    };
  });
}
