import { blameBrokenSandbox, blameFailedSetUp, blameWithoutServices } from "../../core/blame.ts";
import { Breakdown, Halt, messageOf } from "../../core/errors.ts";
import type { Snapshot } from "../../core/files.ts";
import { pathsChanged } from "../../core/files.ts";
import type { Delivery } from "../../core/records.ts";
import { wasDisturbed } from "../../core/reducer.ts";
import { environmentUses, type Step } from "../../core/task.ts";
import { awakeSeconds } from "../../lib/os/clock.ts";
import { hostPlatform } from "../../lib/os/platform.ts";
import { untilStopped } from "../../lib/until-stopped.ts";
import { type Built, build } from "../commission/build.ts";
import { handOver } from "../commission/external-harness.ts";
import { deliverBare } from "./bare-delivery.ts";
import { setsUpUntouched } from "./control.ts";
import { removeCopiedTests } from "./copied-tests.ts";
import { writeDiff } from "./diff.ts";
import { gradeStep } from "./grade.ts";
import { receive } from "./imported-delivery.ts";
import { withProbeTools } from "./probe-tools.ts";
import { probeLive } from "./shared-probe.ts";
import { applySolution } from "./solution.ts";
import { errorOutcome, isInterruption, recordOutcome, referenceAt, type Trial } from "./trial.ts";
import { takeTurn } from "./turn.ts";
import { blockAfter } from "./verdict.ts";
import { Workspace } from "./workspace.ts";

/** Takes the agent through the steps that it has not yet delivered, in one workspace. */
export async function attempt(trial: Trial): Promise<void> {
  let workspace: Workspace | undefined;
  let previous: Delivery | undefined;
  const deliver = async (step: Step): Promise<void> => {
    await trial.store.secure();
    if (trial.agent.submission) return receive(trial, step, trial.agent.submission);
    if (step.handover) return handOver(trial, step, step.handover);
    if (trial.sandboxes.name === "none") return answerStep(trial, step);
    if (trial.variant.includes("isolated-steps")) return attemptInIsolation(trial, step);
    workspace ??= await openForAgent(trial, previous);
    if (await setUp(trial, step, workspace, previous)) await attemptStep(trial, step, workspace);
  };
  try {
    for (const step of trial.task.steps) {
      const { delivered, outcome } = trial.store.record.steps.get(step.id) ?? {};
      try {
        if (!delivered && !outcome) await deliver(step);
      } catch (error) {
        await recordOutcome(trial, step, errorOutcome(trial, error));
      }
      previous = deliveryOf(trial, step);
      if (await endsAttempt(trial, step)) return;
    }
  } finally {
    await workspace?.close();
  }
}

/** Whether the step is ready for its turn. If it is not, and earlier work may be the cause, the controls say whose fault that is. */
async function setUp(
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

async function attemptStep(trial: Trial, step: Step, workspace: Workspace): Promise<void> {
  const before = await workspace.snapshot();
  try {
    await deliverStep(trial, step, workspace, before);
  } catch (error) {
    if (trial.signal.aborted || error instanceof Breakdown || error instanceof Halt) throw error;
    const fault = await workspace.sandbox.selfInflictedFault();
    if (!fault) throw error;
    await recordOutcome(trial, step, blameBrokenSandbox(fault));
  }
}

async function deliverStep(trial: Trial, step: Step, workspace: Workspace, before: Snapshot): Promise<void> {
  const { turn, message, frozen } = await withProbeTools<Built>(trial, step, workspace, (withTools) =>
    step.commission
      ? build(trial, withTools, step.commission, workspace)
      : takeTurn(trial, withTools, workspace),
  );
  const secondsLeft = (turn.limitSec ?? Number.POSITIVE_INFINITY) - (turn.reviewSeconds ?? turn.seconds);
  const deadline = awakeSeconds() + secondsLeft;
  // Freeze before any probe runs, so that tests never become part of the delivery.
  const { delivery, snapshot } = await workspace.freeze(step, message, before, secondsLeft);
  trial.store.append({ type: "delivered", step: step.id, turn, delivery: { ...delivery, frozen } });
  trial.onChanges?.(step, pathsChanged(before, snapshot));
  try {
    await probeLive(trial, step, { workspace, delivery, snapshot, deadline });
  } finally {
    await writeDiff(trial, step, workspace.sandbox.workdir, before, snapshot);
  }
  if (step !== trial.task.steps.at(-1) && !trial.variant.includes("isolated-steps"))
    await removeCopiedTests(trial, step, workspace, snapshot);
}

/** In a workspace of its own, where the reference has done every step before it. */
async function attemptInIsolation(trial: Trial, step: Step): Promise<void> {
  const { steps } = trial.task;
  const workspace = await openForAgent(trial, undefined);
  try {
    for (const earlier of steps.slice(0, steps.indexOf(step))) {
      await workspace.setUp(earlier);
      await applySolution(earlier, workspace.sandbox, trial.signal);
    }
    await workspace.setUp(step);
    await attemptStep(trial, step, workspace);
  } finally {
    await workspace.close();
  }
}

/** With no sandbox, the final message is the whole delivery. */
async function answerStep(trial: Trial, step: Step): Promise<void> {
  const agentVersion = (await trial.agent.install?.(hostPlatform()))?.version ?? null;
  const { turn, message } = await takeTurn(trial, step, { sandbox: null, agentVersion });
  await deliverBare(trial, step, turn, { message });
}

/** Grading waits until the agent's sandbox is gone, unless the outcome decides whether there is a next step. */
async function endsAttempt(trial: Trial, step: Step): Promise<boolean> {
  const { steps } = trial.store.record;
  const turn = steps.get(step.id)?.delivered?.turn;
  if (step.gate || (turn && wasDisturbed(turn))) await gradeStep(trial, step);
  return blockAfter(step, steps.get(step.id)) !== undefined;
}

async function openForAgent(trial: Trial, previous: Delivery | undefined): Promise<Workspace> {
  // A verifier's image that does not build should cost no agent's turn.
  for (const { environment } of environmentUses(trial.task))
    await untilStopped(trial.sandboxes.prepare(environment), trial.signal);
  return Workspace.open(trial, { withAgent: true, from: previous });
}

function deliveryOf({ store }: Trial, step: Step): Delivery | undefined {
  return store.record.steps.get(step.id)?.delivered?.delivery;
}
