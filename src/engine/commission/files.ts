import { type Placement, WORKSPACE } from "../../core/commission.ts";
import { directory, type StoredFile, type Upload } from "../../core/files.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import type { ObjectStore } from "../../core/store.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { toUploads } from "../trial/recorder.ts";
import type { Trial } from "../trial/trial.ts";
import { type SandboxRequest, withSandbox } from "../trial/with-sandbox.ts";

export const LONGEST_LOG = 2 ** 20;

/** A fresh sandbox that holds these files, owned by its own user, and nothing else of the trial. */
export function withSandboxHolding<Value>(
  trial: Trial,
  { files, ...request }: SandboxRequest & { files: Upload[] },
  work: (sandbox: Sandbox) => Promise<Value>,
): Promise<Value> {
  return withSandbox(trial, request, async (sandbox) => {
    await sandbox.write(files, {});
    if (request.network) await sandbox.setNetwork(request.network);
    return work(sandbox);
  });
}

export function placementUploads(placements: Placement[]): Upload[] {
  return placements.flatMap(({ at, files }) => [directory(at), ...uploadsOf(files, at)]);
}

export function below<File extends { path: string }>(folder: string, files: File[]): File[] {
  return files.map((file) => ({ ...file, path: `${folder}/${file.path}` }));
}

/** Stored files, in a folder of a sandbox. */
export function unpacked(folder: string, files: StoredFile[], objects: ObjectStore): Upload[] {
  const mtimeMs = Date.now();
  return [
    directory(folder),
    ...toUploads(below(folder, files), objects).map((file) => ({ ...file, mtimeMs })),
  ];
}

export function inDelivery(command: string): string {
  return `cd ${WORKSPACE.delivery} || exit\n${command}`;
}

export async function storedText(objects: ObjectStore, path: string, text: string): Promise<StoredFile> {
  return { ...directory(path, 0o644), kind: "file", ...(await objects.put([Buffer.from(text)])) };
}
