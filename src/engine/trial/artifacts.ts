import { posix } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { isWithin, type ListedFile, type StoredFile } from "../../core/files.ts";
import type { Sandbox, Shell } from "../../core/sandbox.ts";
import type { ObjectStore } from "../../core/store.ts";
import type { Artifact, Step } from "../../core/task.ts";
import { excluder } from "./exclude.ts";
import type { LargeArtifacts, OnBase } from "./large-artifacts.ts";
import { linksIn, staysWithin } from "./links.ts";
import { type Recorder, relativeTo, toUploads } from "./recorder.ts";

export interface CollectedArtifact {
  source: string;
  destination: string;
  service: string;
  /** Named from the source, which is itself `""`. Empty if the source does not exist. */
  files: StoredFile[];
  /** Is there when `files` holds only what differs from the task's base. */
  onBase?: OnBase;
  /** Why a sidecar could not be read. */
  error?: string;
}

/** Runs a step's hooks for one sidecar, or else for the agent's own sandbox. */
export async function runHooks(
  { collect }: Step,
  shell: Shell,
  signal: AbortSignal,
  service?: string,
): Promise<void> {
  for (const { command, user, timeoutSec } of collect.filter((hook) => hook.service === service))
    await shell.run({ script: command, user, timeoutSec, signal });
}

/** Copies a step's artifacts: those of the agent's own sandbox, whose hooks have run, and then each sidecar's, after its hooks. */
export async function collectArtifacts(
  step: Step,
  sandbox: Sandbox,
  recorderOf: (shell: Shell) => Recorder,
  large: LargeArtifacts,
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
      if (service) await runHooks(step, shell, signal, service);
      for (const artifact of wanted) {
        const [{ source }, { exclude }] = [describe(artifact), artifact];
        const { listed, links, onBase } = service
          ? { listed: await shell.list([source]) }
          : await large.list(source, exclude);
        const files = await recorderOf(shell).record(select(listed, source, exclude, links));
        collected.set(artifact, { ...describe(artifact), files: relativeTo(source, files), onBase });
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

/** `otherLinks` are those below the source that the listing leaves out. */
function select(
  listed: ListedFile[],
  source: string,
  exclude: string[],
  otherLinks = new Map<string, string>(),
): ListedFile[] {
  const isExcluded = excluder(exclude);
  const distinct = new Map(
    listed.filter(({ path }) => isWithin(path, source)).map((file) => [file.path, file]),
  );
  const links = new Map([...otherLinks, ...linksIn(distinct.values())]);
  return [...distinct.values()]
    .filter(
      ({ path, kind }) =>
        (path === source && kind !== "directory") || !isExcluded(posix.relative(source, path)),
    )
    .filter(({ path }) => !links.has(path) || staysWithin(path, source, links))
    .map((file) => ({ ...file, mode: file.mode & 0o1777 }));
}

/** The artifacts' files at the given place of each. Where two overlap, the first wins. */
export function artifactFiles(artifacts: CollectedArtifact[], place: "source" | "destination"): StoredFile[] {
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
  await shell.remove(
    artifacts.flatMap(({ source, files, onBase }) => onBase?.dropped ?? (files.length > 0 ? [source] : [])),
  );
  await shell.write(toUploads(artifactFiles(artifacts, "source"), objects));
}

/** The list of collected artifacts, in Harbor's format. */
export function manifestOf(artifacts: CollectedArtifact[]): object[] {
  return artifacts.map(({ source, destination, service, files, onBase, error }) => {
    const type = files[0]?.kind === "directory" ? "directory" : "file";
    const status =
      files.length === 0 ? "failed" : type === "directory" && files.length === 1 && !onBase ? "empty" : "ok";
    return { source, destination, type, service, status, changes_only: onBase && true, error };
  });
}
