import { posix } from "node:path";
import { messageOf } from "../core/errors.ts";
import { isWithin, type ListedFile, type StoredFile } from "../core/files.ts";
import type { Sandbox, Shell } from "../core/sandbox.ts";
import type { ObjectStore } from "../core/store.ts";
import type { Artifact, Step } from "../core/task.ts";
import { excluder } from "./exclude.ts";
import { type Recorder, relativeTo, toUploads } from "./recorder.ts";

export interface CollectedArtifact {
  source: string;
  destination: string;
  service: string;
  /** Named from the source, which is itself `""`. Empty if the source does not exist. */
  files: StoredFile[];
  /** Why a sidecar could not be read. */
  error?: string;
}

/** Runs a step's hooks and copies its artifacts: the agent's own sandbox first, then each sidecar. */
export async function collectArtifacts(
  step: Step,
  sandbox: Sandbox,
  recorderOf: (shell: Shell) => Recorder,
  signal: AbortSignal,
): Promise<CollectedArtifact[]> {
  const collected = new Map<Artifact, CollectedArtifact>();
  for (const service of new Set([
    undefined,
    ...[...step.collect, ...step.artifacts].map((each) => each.service),
  ])) {
    const shell = service ? sandbox.sidecar(service) : sandbox;
    const wanted = step.artifacts.filter((artifact) => artifact.service === service);
    const describe = ({ source, destination }: Artifact): Omit<CollectedArtifact, "files"> => ({
      source: posix.resolve(sandbox.workdir, source),
      destination,
      service: service ?? "main",
    });
    try {
      for (const { command, user, timeoutSec } of step.collect.filter((hook) => hook.service === service)) {
        await shell.run({ script: command, user, timeoutSec, signal });
      }
      const listed = await shell.list(wanted.map((artifact) => describe(artifact).source));
      for (const artifact of wanted) {
        const { source } = describe(artifact);
        const files = await recorderOf(shell).record(select(listed, source, artifact.exclude));
        collected.set(artifact, { ...describe(artifact), files: relativeTo(source, files) });
      }
    } catch (error) {
      // An agent may have crashed a sidecar, and is then graded without its evidence.
      if (!service || signal.aborted) throw error;
      for (const artifact of wanted)
        collected.set(artifact, { ...describe(artifact), files: [], error: messageOf(error) });
    }
  }
  return step.artifacts.flatMap((artifact) => collected.get(artifact) ?? []);
}

function select(listed: ListedFile[], source: string, exclude: string[]): ListedFile[] {
  const isExcluded = excluder(exclude);
  const distinct = new Map(
    listed.filter(({ path }) => isWithin(path, source)).map((file) => [file.path, file]),
  );
  const links = new Map(
    [...distinct.values()].flatMap((file) => (file.kind === "symlink" ? [[file.path, file.target]] : [])),
  );
  return [...distinct.values()]
    .filter(
      ({ path, kind }) =>
        (path === source && kind !== "directory") || !isExcluded(posix.relative(source, path)),
    )
    .filter(({ path }) => !links.has(path) || staysWithin(path, source, links))
    .map((file) => ({ ...file, mode: file.mode & 0o1777 }));
}

const MOST_LINK_HOPS = 40;

/** Follows a link as the kernel would. One that leaves could point a verifier at its own expected answers. */
function staysWithin(link: string, source: string, links: Map<string, string>): boolean {
  const remaining = link.split("/");
  let here = "/";
  for (let hops = 0; remaining.length > 0; ) {
    here = posix.join(here, remaining.shift() ?? "");
    if (!isWithin(here, source) && !isWithin(source, here)) return false;
    const target = links.get(here);
    if (target === undefined) continue;
    if (++hops > MOST_LINK_HOPS) return false;
    here = target.startsWith("/") ? "/" : posix.dirname(here);
    remaining.unshift(...target.split("/"));
  }
  return isWithin(here, source);
}

/** The artifacts' files at the given place of each. Where two overlap, the first wins. */
export function laidOut(artifacts: CollectedArtifact[], place: "source" | "destination"): StoredFile[] {
  const files = new Map<string, StoredFile>();
  for (const artifact of artifacts) {
    for (const file of artifact.files) {
      const path = posix.join(artifact[place], file.path || ".");
      if (!files.has(path)) files.set(path, { ...file, path });
    }
  }
  return [...files.values()];
}

/** Puts each artifact back at its source, in place of whatever the verifier's image has there. */
export async function placeArtifacts(
  artifacts: CollectedArtifact[],
  shell: Shell,
  objects: ObjectStore,
): Promise<void> {
  await shell.remove(artifacts.filter(({ files }) => files.length > 0).map(({ source }) => source));
  await shell.write(toUploads(laidOut(artifacts, "source"), objects));
}

/** Harbor's account of what was collected. */
export function manifestOf(artifacts: CollectedArtifact[]): object[] {
  return artifacts.map(({ source, destination, service, files, error }) => {
    const type = files[0]?.kind === "directory" ? "directory" : "file";
    const status =
      files.length === 0 ? "failed" : type === "directory" && files.length === 1 ? "empty" : "ok";
    return { source, destination, type, service, status, error };
  });
}
