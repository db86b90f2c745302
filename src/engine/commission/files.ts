import { type Placement, WORKSPACE } from "../../core/commission.ts";
import { directory, type StoredFile, type Upload } from "../../core/files.ts";
import type { Sandbox, SandboxProvider } from "../../core/sandbox.ts";
import type { ObjectStore } from "../../core/store.ts";
import type { Environment, Network } from "../../core/task.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { untilStopped } from "../../lib/until-stopped.ts";
import { toUploads } from "../trial/recorder.ts";
import type { Trial } from "../trial/trial.ts";

export interface Stage {
  sandboxes: SandboxProvider;
  environment: Environment;
  network: Network;
  files: Upload[];
}

/** Starts a sandbox that holds these files and nothing else of the trial, and closes it after `work`. */
export async function onStage<Value>(
  { signal }: Trial,
  { sandboxes, environment, network, files }: Stage,
  work: (sandbox: Sandbox) => Promise<Value>,
): Promise<Value> {
  const base = await untilStopped(sandboxes.prepare(environment), signal);
  const sandbox = await base.start({ networks: [network], privatePaths: false });
  try {
    await sandbox.write(files, {});
    await sandbox.setNetwork(network);
    return await work(sandbox);
  } finally {
    await sandbox.close();
  }
}

export function placed(placements: Placement[]): Upload[] {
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
