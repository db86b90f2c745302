import type { Snapshot } from "../../core/files.ts";
import type { TurnRecord } from "../../core/records.ts";
import type { Step } from "../../core/task.ts";
import { hostPlatform } from "../../lib/os/platform.ts";
import type { CollectedArtifact } from "./artifacts.ts";
import type { Trial } from "./trial.ts";
import { takeTurn } from "./turn.ts";

const NO_FILES: Snapshot = { base: "", files: [], replaced: [], deleted: [] };

/** Stores the delivery of a turn that had no workspace. */
export async function deliverBare(
  { store, secrets }: Trial,
  step: Step,
  turn: TurnRecord,
  { message = "", artifacts = [] }: { message?: string; artifacts?: CollectedArtifact[] },
): Promise<void> {
  const delivery = {
    snapshot: await store.objects.putJson(NO_FILES),
    artifacts: await store.objects.putJson(artifacts),
    message: await store.objects.putJson(secrets.maskText(message)),
  };
  await store.objects.flush();
  store.append({ type: "delivered", step: step.id, turn, delivery });
}

/** With no sandbox, the final message is the whole delivery. */
export async function answerStep(trial: Trial, step: Step): Promise<void> {
  const agentVersion = (await trial.agent.install?.(hostPlatform()))?.version ?? null;
  const { turn, message } = await takeTurn(trial, step, { sandbox: null, agentVersion });
  await deliverBare(trial, step, turn, { message });
}
