import { Breakdown } from "../core/errors.ts";
import type { Snapshot } from "../core/files.ts";
import type { Delivery } from "../core/records.ts";
import { environmentUses, type Step } from "../core/task.ts";
import { untilStopped } from "../core/until-stopped.ts";
import { hostPlatform } from "../machine/platform.ts";
import { deliverBare } from "./bare-delivery.ts";
import { type Built, build } from "./commission/build.ts";
import { handOver } from "./commission/handover.ts";
import { removeCopiedTests } from "./copied-tests.ts";
import { writeDiff } from "./diff.ts";
import { gradeStep } from "./grade.ts";
import { keepEvidence, probeShared } from "./probe.ts";
import { withProbeTools } from "./probe-tools.ts";
import { applySolution } from "./solution.ts";
import { receive } from "./submission.ts";
import { errorOutcome, isInterruption, recordOutcome, type Trial } from "./trial.ts";
import { takeTurn } from "./turn.ts";
import { blockAfter } from "./verdict.ts";
import { Workspace } from "./workspace.ts";

/** Takes the agent through the steps that it has not yet delivered, in one workspace. */
export async function attempt(trial: Trial): Promise<void> {
  let workspace: Workspace | undefined;
  let previous: Delivery | undefined;
  const deliver = async (step: Step): Promise<void> => {
    await trial.store.secure();
    if (step.handover) return handOver(trial, step, step.handover);
    if (trial.agent.submission) return receive(trial, step, trial.agent.submission);
    if (trial.sandboxes.name === "none") return answerStep(trial, step);
    if (trial.variant.includes("isolated-steps")) return attemptInIsolation(trial, step);
    workspace ??= await openForAgent(trial, previous);
    const delivered = await attemptStep(trial, step, workspace);
    if (step !== trial.task.steps.at(-1)) await removeCopiedTests(trial, step, workspace, delivered);
  };
  try {
    for (const step of trial.task.steps) {
      try {
        if (!deliveryOf(trial, step)) await deliver(step);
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

async function attemptStep(trial: Trial, step: Step, workspace: Workspace): Promise<Snapshot> {
  await workspace.setUp(step);
  const before = await workspace.snapshot();
  const { turn, message, frozen } = await withProbeTools<Built>(trial, step, workspace, (withTools) =>
    step.commission
      ? build(trial, withTools, step.commission, workspace)
      : takeTurn(trial, withTools, workspace),
  );
  // Freeze before any probe runs, so that tests never become part of the delivery.
  const { delivery, snapshot } = await workspace.freeze(step, message);
  trial.store.append({ type: "delivered", step: step.id, turn, delivery: { ...delivery, frozen } });
  try {
    await runSharedProbes(trial, step, workspace);
  } finally {
    await writeDiff(trial, step, workspace.sandbox.workdir, before, snapshot);
  }
  return snapshot;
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

async function runSharedProbes(trial: Trial, step: Step, workspace: Workspace): Promise<void> {
  for (const check of step.checks) {
    if (check.probe?.place.kind !== "shared") continue;
    try {
      await keepEvidence(trial, step, check, await probeShared(trial, step, check.probe, workspace));
    } catch (error) {
      // The agent's leftovers can break a probe's setting up, and must not get the step left out that way.
      // While the sandbox lives, grading probes the frozen delivery instead.
      if (error instanceof Breakdown || isInterruption(trial, error)) throw error;
      await workspace.sandbox.quell();
      await workspace.sandbox.run({ script: ":", user: "root", timeoutSec: 60 });
    }
  }
}

/** Grading waits until the agent's sandbox is gone, unless the outcome decides whether there is a next step. */
async function endsAttempt(trial: Trial, step: Step): Promise<boolean> {
  const { steps } = trial.store.record;
  if (step.gate || steps.get(step.id)?.delivered?.turn.modelFault) await gradeStep(trial, step);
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
