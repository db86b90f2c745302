import { type Commission, SUBMIT, VALIDATE, WORKSPACE } from "../../core/commission.ts";
import type { StoredFile } from "../../core/files.ts";
import type { Delivery } from "../../core/records.ts";
import type { Step } from "../../core/task.ts";
import { withTools } from "../trial/agent-tools.ts";
import { Recorder, relativeTo } from "../trial/recorder.ts";
import type { Trial } from "../trial/trial.ts";
import { takeTurn } from "../trial/turn.ts";
import type { Workspace } from "../trial/workspace.ts";
import { asDelivery, deliveryDigest, type FrozenDelivery, frozenRound, isDelivered } from "./deliveries.ts";
import { placementUploads, unpacked } from "./files.ts";
import { SubmissionServer, type WorkspaceReader } from "./submission-server.ts";
import { assertSoundStart, proveEvaluator, validateDelivery } from "./validation.ts";

export type BuildResult = Awaited<ReturnType<typeof takeTurn>> & Pick<Delivery, "frozen">;

/** A turn in which the agent may submit. Afterwards its workspace holds what the freeze rule chose. */
export async function runBuilderTurn(
  trial: Trial,
  step: Step,
  commission: Commission,
  workspace: Workspace,
): Promise<BuildResult> {
  const { sandbox } = workspace;
  const { objects } = trial.store;
  const readOnly = placementUploads(commission.shown).map((file) => ({ ...file, mode: file.mode & 0o555 }));
  await sandbox.write(readOnly);

  const recorder = new Recorder(sandbox, objects, trial.secrets);
  const read = async (): Promise<StoredFile[]> => {
    const listed = (await sandbox.list([WORKSPACE.delivery])).filter(({ path }) => isDelivered(path));
    return asDelivery(relativeTo(WORKSPACE.delivery, await recorder.record(listed)));
  };
  const start = await read();
  await assertSoundStart(trial, step, commission, start);
  await proveEvaluator(trial, step, start);
  const reader = {
    read,
    validateDelivery: (files: StoredFile[]) => validateDelivery(trial, step, commission, start, files),
  };
  const server = new SubmissionServer(trial, step, commission, reader);

  const tools = { [SUBMIT]: server.submit, [VALIDATE]: server.validate };
  const { left, ...taken } = await withTools(sandbox, step, tools, async (equipped) => {
    try {
      const turn = await takeTurn(trial, equipped, workspace);
      // Nothing that the agent left running may go on building after its time.
      await sandbox.forceKillAll();
      return { ...turn, left: await read() };
    } finally {
      await server.close();
    }
  });

  const chosen = await choose(trial, commission, server, reader, left);
  const folder = trial.store.folder(step.id);
  if ("files" in chosen) {
    await folder.show("delivery", chosen.files);
    if (deliveryDigest(chosen.files) !== deliveryDigest(left)) {
      await folder.show("not-frozen", left);
      await sandbox.remove(
        (await sandbox.list([WORKSPACE.delivery])).map(({ path }) => path).filter(isOnTop),
      );
      await sandbox.write(unpacked(WORKSPACE.delivery, chosen.files, objects));
    }
  }
  const frozen: FrozenDelivery = {
    start: await objects.putJson(start),
    rounds: server.rounds,
    delivery: "files" in chosen ? { ...chosen, files: await objects.putJson(chosen.files) } : chosen,
  };
  return { ...taken, frozen: await objects.putJson(frozen) };
}

function isOnTop(path: string): boolean {
  return path.lastIndexOf("/") === WORKSPACE.delivery.length && isDelivered(path);
}

async function choose(
  { store }: Trial,
  { freeze }: Commission,
  server: SubmissionServer,
  reader: WorkspaceReader,
  left: StoredFile[],
): Promise<{ files: StoredFile[]; round: number | null } | { refusal: string }> {
  const filesOf = (round: { files: string }): Promise<StoredFile[]> => store.objects.getJson(round.files);
  const validationError = freeze === "workspace" ? await reader.validateDelivery(left) : null;
  if (freeze === "workspace" && !validationError) {
    const digests = await Promise.all(server.rounds.map((round) => filesOf(round).then(deliveryDigest)));
    return { files: left, round: digests.indexOf(deliveryDigest(left)) + 1 || null };
  }
  const index = frozenRound(freeze, server.rounds);
  const round = server.rounds[index];
  if (round) return { files: await filesOf(round), round: index + 1 };
  // A broken evaluator accepts nothing, and that must not be held against the agent.
  const ungraded = server.ungraded();
  if (ungraded) return { files: ungraded, round: null };
  return {
    refusal: `No submission was accepted${validationError ? `, and the workspace is no delivery. ${validationError}` : "."}`,
  };
}
