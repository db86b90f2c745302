import { join } from "node:path";
import type { Snapshot } from "../../core/files.ts";
import type { TrialRecord } from "../../core/records.ts";
import type { SandboxProvider } from "../../core/sandbox.ts";
import type { Environment, Task } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { Memo } from "../../lib/memo.ts";
import { FolderObjects } from "../store/objects.ts";
import { isGradedOnItsEnvironment, onPinnedEnvironment } from "./pinned-environment.ts";
import type { ReadyTask } from "./ready-task.ts";

/** Finds, for stored trials, the environment that their agents had. */
export class OriginalBases {
  readonly #objects: FolderObjects;
  /** A cluster's client has no sandbox to look into. */
  readonly #isLocal: boolean;
  readonly #tasks = new Memo<Task | undefined>();

  constructor(run: string, { isLocal }: { isLocal: boolean }) {
    this.#objects = FolderObjects.toRead(join(run, "objects"));
    this.#isLocal = isLocal;
  }

  /** The task with its present tests on that environment. `undefined` if that has changed, and cannot be had again. */
  async taskFor({ plan, steps }: TrialRecord, { task, sandboxes }: ReadyTask): Promise<Task | undefined> {
    const snapshot = [...steps.values()].find(({ delivered }) => delivered)?.delivered?.delivery.snapshot;
    if (!snapshot || !isGradedOnItsEnvironment(task)) return task;
    const { base } = await this.#objects.getJson<Snapshot>(snapshot);
    return this.#tasks.get(digestOf([task.name, plan.environment ?? null, plan.sandbox, base]), async () => {
      const pinned = plan.environment ? onPinnedEnvironment(task, plan.environment) : task;
      const { system, files } = task.environment;
      // An image that is built anew gets a new id. One that is only named may have been pulled again.
      const isSameByContent =
        plan.environment && pinned === task && (system.kind !== "image" || files || system.preparation);
      const canCompare = this.#isLocal && base !== "" && plan.sandbox === sandboxes.name;
      if (isSameByContent || !canCompare) return pinned === task ? task : undefined;
      return (await startsFrom(sandboxes, pinned.environment)) === base ? pinned : undefined;
    });
  }
}

/** The digest of an environment's base, if a sandbox starts from it. */
async function startsFrom(sandboxes: SandboxProvider, environment: Environment): Promise<string | undefined> {
  try {
    const base = await sandboxes.prepare(environment);
    await (await base.start({ networks: [], privatePaths: false })).close();
    return base.digest;
  } catch {
    return undefined;
  }
}
