import { passesWithoutServices } from "../../core/blame.ts";
import { InfrastructureError } from "../../core/errors.ts";
import type { Snapshot } from "../../core/files.ts";
import { hiddenBy, isUnder, pathsChanged } from "../../core/files.ts";
import type { Delivery } from "../../core/records.ts";
import type { Check, Probe, Step } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { after, awakeSeconds } from "../../lib/os/clock.ts";
import { readBase } from "./base-files.ts";
import type { ProbeOutput } from "./probe.ts";
import { ifProbeFailed, keepEvidence, probeShared } from "./probe.ts";
import { toUploads } from "./recorder.ts";
import { scoreDelivery } from "./score.ts";
import { withOriginalTools } from "./tampering/guard.ts";
import type { Trial } from "./trial.ts";
import { isInterruption, referenceAt } from "./trial.ts";
import { Workspace } from "./workspace.ts";

/** A step just after its freeze, in the sandbox that the agent worked in. */
export interface FrozenStep {
  workspace: Workspace;
  delivery: Delivery;
  snapshot: Snapshot;
  /** When the agent's time limit ends, in `awakeSeconds`. */
  deadline: number;
}

/** Where a verifier installs what it needs, and where any program keeps caches. */
const NOT_WORK =
  /^\/(usr|lib\w*|s?bin|var\/(lib|cache|log)|run|tests|logs\/(verifier|agent[^/]*))(\/|$)|\/(__pycache__|\.\w*_?cache|\.local)(\/|$)/;

/** Runs a step's shared probes beside the agent's services. */
export async function probeLive(trial: Trial, step: Step, frozen: FrozenStep): Promise<void> {
  const { workspace, delivery } = frozen;
  for (const check of step.checks) {
    const { probe } = check;
    if (probe?.place.kind !== "shared") continue;
    const live = delivery.hadServices
      ? probeBesideServices(trial, step, check, probe, frozen)
      : probeWithOriginalTools(trial, step, probe, workspace, delivery);
    const output = await live.catch(async (error) => {
      // A process that the agent left can break a probe's set-up. That must not make the step unscored.
      if (error instanceof InfrastructureError || isInterruption(trial, error)) throw error;
      await workspace.sandbox.forceKillAll();
      await workspace.sandbox.run({ script: ":", user: "root", timeoutSec: 60 });
      return probeRestored(trial, step, probe, delivery).catch(ifProbeFailed(() => null));
    });
    if (output) await keepEvidence(trial, step, check, output);
  }
}

/** Runs a shared probe on the delivery's files, in a fresh sandbox. */
export async function probeRestored(
  trial: Trial,
  step: Step,
  probe: Probe,
  delivery: Delivery,
): Promise<ProbeOutput> {
  const workspace = await Workspace.open(trial, { from: delivery });
  return probeWithOriginalTools(trial, step, probe, workspace, delivery).finally(() => workspace.close());
}

function probeWithOriginalTools(
  trial: Trial,
  step: Step,
  probe: Probe,
  workspace: Workspace,
  delivery: Delivery,
): Promise<ProbeOutput> {
  return withOriginalTools(trial, step, probe, workspace.sandbox, delivery, () =>
    probeShared(trial, step, probe, workspace),
  );
}

/** A service may answer the verifier at any time. Work that it does by itself after the time limit earns nothing. */
async function probeBesideServices(
  trial: Trial,
  step: Step,
  check: Check,
  probe: Probe,
  frozen: FrozenStep,
): Promise<ProbeOutput> {
  const { workspace, delivery, deadline } = frozen;
  const { sandbox, listing } = workspace;
  const scoreOf = async (output: ProbeOutput): Promise<number> => {
    const scoring = await scoreDelivery(trial, step, check, output, delivery);
    return "score" in scoring ? scoring.score : 0;
  };
  let atDeadline = awakeSeconds() >= deadline ? Promise.resolve(listing) : undefined;
  const cancel = after(Number.isFinite(deadline) ? deadline - awakeSeconds() : null, () => {
    atDeadline ??= sandbox.changes().catch(() => listing);
  });
  const first = await probeWithOriginalTools(trial, step, probe, workspace, delivery).finally(cancel);
  const score = await scoreOf(first);
  const needsNoServices = async (): Promise<boolean> => passesWithoutServices(await referenceAt(trial, step));

  // Running services keep the agent's network, so a verifier with another policy gets it through a proxy, which some
  // programs ignore. A run on the restored files has a real route. It is not marked `restored`, since the reference has
  // shown that the step needs no service.
  const wasLentNetwork = digestOf(probe.network) !== digestOf(step.agent.network);
  if (score < 1 && wasLentNetwork && (await needsNoServices()))
    return probeRestored(trial, step, probe, delivery);
  if (score <= 0 || !atDeadline) return first;

  const late = pathsChanged(await atDeadline, await sandbox.changes()).filter((path) => !NOT_WORK.test(path));
  if (late.length === 0) return first;
  if (await needsNoServices()) return probeRestored(trial, step, probe, delivery);

  // If a service wrote these files in answer to the verifier, it will write them again in the second run.
  const undone = await undoLateWork(trial, step, frozen, late);
  if (undone.length === 0) return first;
  const beforeSecond = await sandbox.changes();
  const second = await probeWithOriginalTools(trial, step, probe, workspace, delivery);
  const redone = new Set(pathsChanged(beforeSecond, await sandbox.changes()));
  return undone.every((path) => redone.has(path)) || (await scoreOf(second)) >= score ? first : second;
}

/** Puts back, as they were frozen, those of the paths that could be the task's work. Resolves to them. */
async function undoLateWork(
  trial: Trial,
  step: Step,
  { workspace, snapshot }: FrozenStep,
  late: string[],
): Promise<string[]> {
  const { sandbox } = workspace;
  const reference = await referenceAt(trial, step);
  const asked = reference?.outcome?.status === "passed" ? new Set(reference.changed) : undefined;
  // A service's log or database is open, and would be spoiled by being replaced.
  const open = new Set(await sandbox.openFiles());
  const paths = new Set(late.filter((path) => !open.has(path) && (asked?.has(path) ?? true)));
  const own = snapshot.files.filter(({ path }) => paths.has(path));
  const inBase = [...paths].filter(
    (path) => !own.some((file) => file.path === path) && !isUnder(path, hiddenBy(snapshot)),
  );
  const originals = await readBase(trial, inBase, (path) => paths.has(path));
  const frozen = [...originals, ...own];
  const folders = new Set(frozen.filter(({ kind }) => kind === "directory").map(({ path }) => path));
  await sandbox.remove([...paths].filter((path) => !folders.has(path)));
  await sandbox.write(
    toUploads(
      frozen.filter((file) => file.kind !== "file" || file.blob),
      trial.store.objects,
    ),
  );
  return [...paths].filter((path) => !folders.has(path));
}
