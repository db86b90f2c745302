import { type Snapshot, type StoredFile, withoutShared } from "../../core/files.ts";
import type { ObjectStore } from "../../core/store.ts";

/** With a `parent`, its lists hold only what is new since that snapshot, and `dropped` the paths that they have lost. */
interface StoredSnapshot extends Snapshot {
  parent?: string;
  dropped?: Record<"files" | "replaced" | "deleted", string[]>;
}

export interface NamedSnapshot {
  blob: string;
  snapshot: Snapshot;
}

/** Stores a snapshot as its difference from the one before, so that a step does not store the steps before it again. */
export function putSnapshot(
  objects: ObjectStore,
  snapshot: Snapshot,
  previous?: NamedSnapshot,
): Promise<string> {
  if (!previous) return objects.putJson(snapshot);
  const [lostFiles, files] = withoutShared(previous.snapshot.files, snapshot.files);
  const [lostReplaced, replaced] = withoutShared(previous.snapshot.replaced, snapshot.replaced);
  const [lostDeleted, deleted] = withoutShared(previous.snapshot.deleted, snapshot.deleted);
  const dropped = { files: lostFiles.map(({ path }) => path), replaced: lostReplaced, deleted: lostDeleted };
  const stored: StoredSnapshot = {
    base: snapshot.base,
    parent: previous.blob,
    files,
    replaced,
    deleted,
    dropped,
  };
  return objects.putJson(stored);
}

export async function getSnapshot(objects: ObjectStore, blob: string): Promise<Snapshot> {
  const last = await objects.getJson<StoredSnapshot>(blob);
  if (!last.parent) return last;
  const chain = [last];
  for (let next: string | undefined = last.parent; next; next = chain.at(-1)?.parent)
    chain.push(await objects.getJson<StoredSnapshot>(next));

  const lists = {
    files: new Map<string, StoredFile>(),
    replaced: new Set<string>(),
    deleted: new Set<string>(),
  };
  for (const { files, replaced, deleted, dropped } of chain.reverse()) {
    for (const name of ["files", "replaced", "deleted"] as const)
      for (const path of dropped?.[name] ?? []) lists[name].delete(path);
    for (const file of files) lists.files.set(file.path, file);
    for (const path of replaced) lists.replaced.add(path);
    for (const path of deleted) lists.deleted.add(path);
  }
  return {
    base: last.base,
    // Parents come first.
    files: [...lists.files.values()].sort((a, b) => (a.path < b.path ? -1 : 1)),
    replaced: [...lists.replaced],
    deleted: [...lists.deleted],
  };
}
