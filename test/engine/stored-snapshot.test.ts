import fc from "fast-check";
import { expect, it } from "vitest";
import { FolderObjects } from "../../src/engine/store/objects.ts";
import { reachableFrom } from "../../src/engine/store/reachable.ts";
import { getSnapshot, putSnapshot } from "../../src/engine/trial/stored-snapshot.ts";
import { folder } from "../support/files.ts";

const PATHS = ["/a", "/a-b", "/a/b", "/a/b/c", "/d"];
const entry = (path, mode) => ({ kind: "directory", path, mode, uid: 0, gid: 0, mtimeMs: 0 });
/** Two versions of each path, which snapshots share as a recorder's do. */
const VERSIONS = PATHS.map((path) => [entry(path, 0o755), entry(path, 0o700)]);

const snapshots = fc.record({
  base: fc.constant("base"),
  files: fc.tuple(...VERSIONS.map((both) => fc.subarray(both, { maxLength: 1 }))).map((each) => each.flat()),
  replaced: fc.subarray(PATHS),
  deleted: fc.subarray(PATHS),
});

async function putAll(objects, steps) {
  const stored = [];
  for (const snapshot of steps)
    stored.push({ snapshot, blob: await putSnapshot(objects, snapshot, stored.at(-1)) });
  return stored;
}

it("gives back each step's snapshot whole, with parents first", async () => {
  const objects = new FolderObjects(folder(), () => {});
  const isRestored = async (steps) => {
    for (const { blob, snapshot } of await putAll(objects, steps)) {
      const read = await getSnapshot(objects, blob);
      expect({ ...read, replaced: read.replaced.toSorted(), deleted: read.deleted.toSorted() }).toEqual(
        snapshot,
      );
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(snapshots, { maxLength: 6 }), isRestored), {
    seed: 1,
    numRuns: 40,
  });
});

it("stores only what a step changed, and clean keeps the snapshots that it rests on", async () => {
  const objects = new FolderObjects(folder(), () => {});
  const files = Array.from({ length: 100 }, (_, index) => entry(`/f${index}`, 0o755));
  const [first, second] = await putAll(
    objects,
    [files.slice(1), files].map((each) => ({ base: "base", files: each, replaced: [], deleted: [] })),
  );
  expect((await objects.getJson(second.blob)).files).toEqual([files[0]]);
  expect(await reachableFrom([Buffer.from(JSON.stringify([second.blob]))], objects)).toContain(first.blob);
});
