import { blameBrokenSandbox, blameFailedSetUp, blameWithoutServices } from "../../core/blame.ts";
import { InfrastructureError, messageOf, StopRun } from "../../core/errors.ts";
import { pathsChanged, type Snapshot } from "../../core/files.ts";
import type { Delivery } from "../../core/records.ts";
import { environmentUses, type Step } from "../../core/task.ts";
import { awakeSeconds } from "../../lib/os/clock.ts";
import { untilStopped } from "../../lib/until-stopped.ts";
import { type BuildResult, runBuilderTurn } from "../commission/build.ts";
import { setsUpUntouched } from "./control.ts";
import { removeCopiedTests } from "./copied-tests.ts";
import { writeDiff } from "./diff.ts";
import { withProbeTools } from "./probe-tools.ts";
import { probeLive } from "./shared-probe.ts";
import { applySolution } from "./solution.ts";
import { isInterruption, recordOutcome, referenceAt, type Trial } from "./trial.ts";
import { takeTurn } from "./turn.ts";
import { Workspace } from "./workspace.ts";

export interface StepRunner {
  /** Records the step's delivery, or the outcome that takes its place. */
  deliver(step: Step): Promise<void>;
  close?(): Promise<void>;
}

/** One step in the agent's sandbox. */
async function attemptStep(
  trial: Trial,
  step: Step,
  workspace: Workspace,
  before: Snapshot,
): Promise<Snapshot> {
  const { turn, message, frozen } = await agentTurn(trial, step, workspace, before);
  const secondsLeft = (turn.limitSec ?? Number.POSITIVE_INFINITY) - (turn.reviewSeconds ?? turn.seconds);
  const deadline = awakeSeconds() + secondsLeft;
  // Freeze before any probe runs, so that tests never become part of the delivery.
  const { delivery, snapshot } = await workspace.freeze(step, message, before, secondsLeft);
  trial.store.append({ type: "delivered", step: step.id, turn, delivery: { ...delivery, frozen } });
  trial.onChanges?.(step, pathsChanged(before, snapshot));
  // The diff is made from stored files, so the verifier need not wait for it.
  const ends = await Promise.allSettled([
    probeLive(trial, step, { workspace, delivery, snapshot, deadline }),
    writeDiff(trial, step, workspace.sandbox.workdir, before, snapshot),
  ]);
  for (const end of ends) if (end.status === "rejected") throw end.reason;
  return snapshot;
}

/** Every step in one sandbox, where each finds what the agent left of the one before. */
export function inOneWorkspace(trial: Trial): StepRunner {
  const { steps } = trial.task;
  let opened: Workspace | undefined;
  let leftByLastStep: Snapshot | undefined;
  return {
    async deliver(step) {
      const previous = trial.store.record.steps.get(steps[steps.indexOf(step) - 1]?.id ?? "")?.delivered
        ?.delivery;
      opened ??= await openForAgent(trial, previous);
      const workspace = opened;
      const left = hasSetUp(step) ? undefined : leftByLastStep;
      leftByLastStep = undefined;
      if (!(await setUpOrBlame(trial, step, workspace, previous))) return;
      const before = left && !(await workspace.hasProcesses()) ? left : await workspace.snapshot();
      await blamingBrokenSandbox(trial, step, workspace, async () => {
        const snapshot = await attemptStep(trial, step, workspace, before);
        if (step !== steps.at(-1)) leftByLastStep = await removeCopiedTests(trial, step, workspace, snapshot);
      });
    },
    close: async () => opened?.close(),
  };
}

function hasSetUp({ setup, healthcheck, solution }: Step): boolean {
  return Boolean(setup ?? healthcheck ?? solution?.beforeSetup);
}

/** Each step in a sandbox of its own, where the reference solution has done every step before it. */
export function fromReference(trial: Trial): StepRunner {
  const { steps } = trial.task;
  return {
    async deliver(step) {
      const workspace = await openForAgent(trial, undefined);
      try {
        for (const earlier of steps.slice(0, steps.indexOf(step))) {
          await workspace.setUp(earlier);
          await applySolution(earlier, workspace.sandbox, trial.signal);
        }
        await workspace.setUp(step);
        const before = await workspace.snapshot();
        await blamingBrokenSandbox(trial, step, workspace, () => attemptStep(trial, step, workspace, before));
      } finally {
        await workspace.close();
      }
    },
  };
}

/** In a commission, the agent may submit its work for feedback during the turn. */
function agentTurn(trial: Trial, step: Step, workspace: Workspace, before: Snapshot): Promise<BuildResult> {
  return withProbeTools<BuildResult>(trial, step, workspace, (withTools) =>
    step.commission
      ? runBuilderTurn(trial, withTools, step.commission, workspace)
      : takeTurn(trial, withTools, workspace, (message) => workspace.freezeCopy(step, message, before)),
  );
}

async function openForAgent(trial: Trial, previous: Delivery | undefined): Promise<Workspace> {
  // A verifier's image that does not build should cost no agent's turn.
  for (const { environment } of environmentUses(trial.task))
    await untilStopped(trial.sandboxes.prepare(environment), trial.signal);
  return Workspace.open(trial, { withAgent: true, from: previous });
}

/** Whether the step is ready for its turn. If it is not, and earlier work may be the cause, the controls say whose fault that is. */
async function setUpOrBlame(
  trial: Trial,
  step: Step,
  workspace: Workspace,
  previous: Delivery | undefined,
): Promise<boolean> {
  try {
    await workspace.setUp(step);
    return true;
  } catch (error) {
    if (!previous || isInterruption(trial, error)) throw error;
    const controls = {
      reference: () => referenceAt(trial, step),
      untouched: () => setsUpUntouched(trial, step),
    };
    const outcome = await blameFailedSetUp(messageOf(error), controls);
    await recordOutcome(
      trial,
      step,
      workspace.lostServices ? await blameWithoutServices(outcome, controls) : outcome,
    );
    return false;
  }
}

/** If the agent breaks its own sandbox during `work`, the step fails. */
async function blamingBrokenSandbox(
  trial: Trial,
  step: Step,
  workspace: Workspace,
  work: () => Promise<unknown>,
): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (trial.signal.aborted || error instanceof InfrastructureError || error instanceof StopRun) throw error;
    const fault = await workspace.sandbox.selfInflictedFault();
    if (!fault) throw error;
    await recordOutcome(trial, step, blameBrokenSandbox(fault));
  }
}
