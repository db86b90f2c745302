import { type Commission, SUBMIT, VALIDATE, WORKSPACE } from "../../core/commission.ts";
import type { StoredFile } from "../../core/files.ts";
import type { Delivery } from "../../core/records.ts";
import type { Step } from "../../core/task.ts";
import { Recorder, relativeTo } from "../trial/recorder.ts";
import { withTools } from "../trial/tools.ts";
import type { Trial } from "../trial/trial.ts";
import { takeTurn } from "../trial/turn.ts";
import type { Workspace } from "../trial/workspace.ts";
import { asDelivery, deliveryDigest, type Frozen, frozenRound, isDelivered } from "./deliveries.ts";
import { placed, unpacked } from "./files.ts";
import { type Counter, Desk } from "./submission-server.ts";
import { assertSoundStart, objectionTo } from "./validation.ts";

export type Built = Awaited<ReturnType<typeof takeTurn>> & Pick<Delivery, "frozen">;

/** A turn in which the agent may submit. Afterwards its workspace holds what the freeze rule chose. */
export async function build(
  trial: Trial,
  step: Step,
  commission: Commission,
  workspace: Workspace,
): Promise<Built> {
  const { sandbox } = workspace;
  const { objects } = trial.store;
  const readOnly = placed(commission.shown).map((file) => ({ ...file, mode: file.mode & 0o555 }));
  await sandbox.write(readOnly);

  const recorder = new Recorder(sandbox, objects, trial.secrets);
  const read = async (): Promise<StoredFile[]> => {
    const listed = (await sandbox.list([WORKSPACE.delivery])).filter(({ path }) => isDelivered(path));
    return asDelivery(relativeTo(WORKSPACE.delivery, await recorder.record(listed)));
  };
  const start = await read();
  await assertSoundStart(trial, step, commission, start);
  const counter = {
    read,
    objectionTo: (files: StoredFile[]) => objectionTo(trial, step, commission, start, files),
  };
  const desk = new Desk(trial, step, commission, counter);

  const tools = { [SUBMIT]: desk.submit, [VALIDATE]: desk.validate };
  const { left, ...taken } = await withTools(sandbox, step, tools, async (equipped) => {
    try {
      const turn = await takeTurn(trial, equipped, workspace);
      // Nothing that the agent left running may go on building after its time.
      await sandbox.quell();
      return { ...turn, left: await read() };
    } finally {
      await desk.close();
    }
  });

  const chosen = await choose(trial, commission, desk, counter, left);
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
  const frozen: Frozen = {
    start: await objects.putJson(start),
    rounds: desk.rounds,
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
  desk: Desk,
  counter: Counter,
  left: StoredFile[],
): Promise<{ files: StoredFile[]; round: number | null } | { refusal: string }> {
  const filesOf = (round: { files: string }): Promise<StoredFile[]> => store.objects.getJson(round.files);
  const objection = freeze === "workspace" ? await counter.objectionTo(left) : null;
  if (freeze === "workspace" && !objection) {
    const digests = await Promise.all(desk.rounds.map((round) => filesOf(round).then(deliveryDigest)));
    return { files: left, round: digests.indexOf(deliveryDigest(left)) + 1 || null };
  }
  const index = frozenRound(freeze, desk.rounds);
  const round = desk.rounds[index];
  if (round) return { files: await filesOf(round), round: index + 1 };
  // A broken evaluator accepts nothing, and that must not be held against the agent.
  const stranded = desk.stranded();
  if (stranded) return { files: stranded, round: null };
  return {
    refusal: `No submission was accepted${objection ? `, and the workspace is no delivery. ${objection}` : "."}`,
  };
}
