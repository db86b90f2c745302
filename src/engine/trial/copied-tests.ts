import { type Snapshot, withoutShared } from "../../core/files.ts";
import type { Step } from "../../core/task.ts";
import { contentDigest, uploadsOf } from "../../lib/os/folders.ts";
import { readBase } from "./base-files.ts";
import { toUploads } from "./recorder.ts";
import type { Trial } from "./trial.ts";
import type { Workspace } from "./workspace.ts";

const LARGEST_ORIGINAL = 64 * 2 ** 20;

/**
 * A shared verifier often copies its tests into the workspace, where the next step could read them. This undoes that.
 * If it looked and found none, it resolves to the snapshot that it took.
 */
export async function removeCopiedTests(
  trial: Trial,
  step: Step,
  workspace: Workspace,
  delivered: Snapshot,
): Promise<Snapshot | undefined> {
  const tests = step.checks
    .flatMap(({ probe }) => (probe?.place.kind === "shared" ? probe.tests : []))
    .flatMap((folder) => uploadsOf(folder, "/"));
  if (tests.length === 0) return undefined;
  const digests = new Set<string>();
  // Very short files, such as an empty __init__.py, are alike by chance.
  for (const file of tests)
    if (file.kind === "file" && file.size >= 8)
      digests.add(await contentDigest(trial.secrets.conceal(file.open())));

  const snapshot = await workspace.snapshot();
  const { files, replaced } = snapshot;
  const [lost, gained] = withoutShared(delivered.files, files);
  const own = new Map(lost.map((file) => [file.path, file]));
  const copies = gained.flatMap((file) =>
    file.kind === "file" && digests.has(file.blob) ? [file.path] : [],
  );
  if (copies.length === 0) return snapshot;
  const inBase = copies.filter(
    (path) => !own.has(path) && replaced.includes(path) && !delivered.deleted.includes(path),
  );
  const originals = await readBase(trial, inBase, () => true, {
    file: LARGEST_ORIGINAL,
    total: LARGEST_ORIGINAL,
  });
  const restored = [
    ...copies.flatMap((path) => own.get(path) ?? []),
    ...originals.filter((file) => file.kind !== "file" || file.blob),
  ];
  await workspace.sandbox.remove(copies);
  await workspace.sandbox.write(toUploads(restored, trial.store.objects));
  return undefined;
}
