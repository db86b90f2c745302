import type { StoredFile } from "../../core/files.ts";
import type { Delivery, TurnRecord } from "../../core/records.ts";
import type { ImportedDelivery } from "../../core/submission.ts";
import type { Check, Step } from "../../core/task.ts";
import { artifactFiles, type CollectedArtifact } from "./artifacts.ts";
import { deliverBare } from "./bare-delivery.ts";
import type { ProbeOutput } from "./probe.ts";
import type { Trial } from "./trial.ts";

/** Stores work that was done elsewhere as the step's delivery, so that it is graded as any other is. */
export async function importDelivery(trial: Trial, step: Step, submission: ImportedDelivery): Promise<void> {
  const { store } = trial;
  const artifacts: CollectedArtifact[] = [];
  for (const [destination, text] of Object.entries(submission)) {
    const content = await store.objects.put([Buffer.from(text)]);
    const file: StoredFile = { kind: "file", path: "", mode: 0o644, uid: 0, gid: 0, mtimeMs: 0, ...content };
    const source = step.artifacts.find((artifact) => artifact.destination === destination)?.source ?? "";
    artifacts.push({ source, destination, service: "main", files: [file] });
  }
  await store.folder(step.id).show("artifacts", artifactFiles(artifacts, "destination"));
  const turn: TurnRecord = {
    agentVersion: null,
    startedAt: new Date().toISOString(),
    seconds: 0,
    limitSec: null,
    exit: { kind: "exited", code: 0 },
    blockedHosts: [],
    excerpt: "",
    madeElsewhere: true,
    ...(artifacts.length === 0 && { isMissing: true }),
  };
  await deliverBare(trial, step, turn, { artifacts });
}

/** Where a check has no probe, or its probe lacks what it needs, the artifacts themselves are the evidence. */
export async function withoutProbe(
  { store }: Trial,
  { probe }: Check,
  delivery: Delivery,
): Promise<ProbeOutput | null> {
  if (probe && !probe.needs) return null;
  const files = artifactFiles(
    await store.objects.getJson<CollectedArtifact[]>(delivery.artifacts),
    "destination",
  );
  const hasNeeded = files.some((file) => file.path === probe?.needs && file.kind === "file" && file.size > 0);
  return hasNeeded ? null : { exit: { kind: "exited", code: 0 }, files };
}
