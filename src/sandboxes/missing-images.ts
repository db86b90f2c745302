import { SILENT } from "../core/logger.ts";
import type { SandboxProvider } from "../core/sandbox.ts";
import type { Environment } from "../core/task.ts";
import { digestOf } from "../lib/digest.ts";
import { findEngine } from "./docker/engine.ts";
import { Images } from "./docker/images.ts";

export interface NeededImage {
  /** Its name, or the folder that it is built from. */
  image: string;
  action: "pull" | "build";
}

/** The images of these environments that the engine does not have yet. With no engine, that is all of them. */
export async function missingImages(
  uses: { environment: Environment; sandboxes: SandboxProvider }[],
): Promise<NeededImage[]> {
  const needing = uses.filter(
    ({ environment, sandboxes }) =>
      sandboxes.capabilities.containerEngine || environment.system.kind !== "machine",
  );
  const distinct = new Map(
    needing.map(({ environment }) => [digestOf([environment.system, environment.files]), environment]),
  );
  if (distinct.size === 0) return [];
  const images = await findEngine().then(
    (engine) => new Images(engine, SILENT, "look only"),
    () => null,
  );
  const missing = new Map<string, NeededImage>();
  for (const environment of distinct.values()) {
    if (await images?.prepare(environment).catch(() => null)) continue;
    const needed = describe(environment);
    missing.set(needed.image, needed);
  }
  return [...missing.values()];
}

function describe({ system, files }: Environment): NeededImage {
  if (system.kind === "dockerfile") return { image: system.context.path, action: "build" };
  if (system.kind === "image") return { image: system.name, action: "pull" };
  return files ? { image: files.path, action: "build" } : { image: "the stock image", action: "pull" };
}
