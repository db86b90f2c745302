import type { StoredFile } from "../core/files.ts";
import { Recorder, type SizeLimits } from "./recorder.ts";
import type { Trial } from "./trial.ts";

/**
 * A snapshot holds only changes, so what they replaced is read from a fresh sandbox.
 * A file that is over the limits comes with an empty `blob`.
 */
export async function readBase(
  { task, sandboxes, store, secrets }: Trial,
  paths: string[],
  isWanted: (path: string) => boolean,
  limits: SizeLimits,
): Promise<StoredFile[]> {
  if (paths.length === 0) return [];
  const { compose } = task.environment;
  const base = await sandboxes.prepare({
    ...task.environment,
    network: { mode: "no-network" },
    compose: compose?.definesMain ? compose : undefined,
  });
  const sandbox = await base.start({ networks: [], privatePaths: false });
  try {
    const listed = (await sandbox.list(paths)).filter(({ path }) => isWanted(path));
    const stored = new Map(
      (await new Recorder(sandbox, store.objects, secrets).record(listed, limits)).map((file) => [
        file.path,
        file,
      ]),
    );
    return listed.map((file) => stored.get(file.path) ?? { ...file, blob: "" });
  } finally {
    await sandbox.close();
  }
}
