import type { ExternalHarness } from "../../core/commission.ts";
import type { Step } from "../../core/task.ts";
import { awakeSeconds } from "../../lib/os/clock.ts";
import { Tail } from "../../lib/streams.ts";
import { deliverBare } from "../trial/bare-delivery.ts";
import type { Trial } from "../trial/trial.ts";
import { withSandbox } from "../trial/with-sandbox.ts";
import { LONGEST_LOG } from "./files.ts";

/** Lets another harness take the turn on this machine, and stores what it prints as the final message. */
export async function runExternalHarness(
  trial: Trial,
  step: Step,
  { command, agents }: ExternalHarness,
): Promise<void> {
  const { task, agent, model, effort, store, secrets, signal } = trial;
  if (!agents.includes(agent.name))
    throw new Error(`The benchmark's own harness cannot drive ${agent.name}.`);
  const request = { sandboxes: await trial.onThisMachine.unisolated(), environment: task.environment };
  const env = {
    ...step.agent.env,
    HOLDOUT_MODEL: model?.name ?? "",
    HOLDOUT_EFFORT: effort ?? "",
  };
  const [stdout, stderr] = [new Tail(16 * LONGEST_LOG), new Tail(LONGEST_LOG)];
  const [startedAt, start] = [new Date().toISOString(), awakeSeconds()];
  const exit = await withSandbox(trial, request, (sandbox) =>
    sandbox.run({ script: command, env, signal, onStdout: stdout.push, onStderr: stderr.push }),
  );
  const message = secrets.maskText(stdout.text());
  await store.folder(step.id).write("message.txt", message);
  await store.folder(step.id).write("stderr.log", stderr.bytes());
  if (exit.kind !== "exited" || exit.code !== 0)
    throw new Error(
      `The benchmark's own harness gave no result. ${(stderr.text() + message).slice(-600)}`.trim(),
    );

  const seconds = awakeSeconds() - start;
  const turn = {
    agentVersion: null,
    startedAt,
    seconds,
    limitSec: null,
    exit,
    blockedHosts: [],
    excerpt: "",
  };
  await deliverBare(trial, step, turn, { message });
}
