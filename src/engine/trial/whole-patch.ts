import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import type { Snapshot, StoredFile } from "../../core/files.ts";
import { hiddenBy, isUnder, isWithin } from "../../core/files.ts";
import type { ObjectStore } from "../../core/store.ts";
import type { DeliveredPatch } from "../../core/task.ts";
import { parseDiff } from "../../lib/parse/diff.ts";
import { gather } from "../../lib/streams.ts";
import { decodeName } from "../../lib/text/file-names.ts";
import { isGuidance } from "../../lib/text/guidance-paths.ts";
import type { CollectedArtifact } from "./artifacts.ts";
import { readBase } from "./base-files.ts";
import { contentOf } from "./diff.ts";
import type { Sides } from "./git-diff.ts";
import { gitDiff } from "./git-diff.ts";
import { relativeTo } from "./recorder.ts";
import type { Trial } from "./trial.ts";

/** What tools make from the sources. It is left out where git ignores it too, since a stale build could decide a test. */
const DERIVED =
  /(^|\/)(__pycache__|node_modules|\.(tox|nox|gradle|hypothesis|nyc_output|\w+_cache)|[^/]+\.egg-info)\/|(\.(pyc|class|o|tsbuildinfo)|(^|\/)\.coverage)$/;

/** A folder that holds the first of these is derived as a whole. So is the folder beside each of the others. */
const DERIVED_FOLDER = /\/(CACHEDIR\.TAG|pyvenv\.cfg)$|(?<=\/target)\/maven-status$|(?<=\/build)\/classes$/;

/** Of the files that git ignores, the smallest are delivered up to this many bytes. */
const MOST_IGNORED_BYTES = 32 * 2 ** 20;

const MOST_NAMED = 20;

/**
 * Writes a delivery's patch again from its files, as bytes. Git's own leaves out ignored files, submodules and
 * folders with a repository of their own, and may convert line ends. It still tells what git would have taken.
 */
export async function withWholePatch(
  trial: Trial,
  { path: place, appliesTo, omitsGuidance }: DeliveredPatch,
  artifacts: CollectedArtifact[],
  snapshot: Snapshot,
  workdir: string,
): Promise<{ artifacts: CollectedArtifact[]; leftOut: string[] }> {
  const { objects } = trial.store;
  const byGit = snapshot.files.find(({ path }) => path === place);
  if (byGit?.kind !== "file") return { artifacts, leftOut: [] };
  const sections = sectionsOf(await gather(objects.open(byGit.blob)));
  const taken = new Set(sections.flatMap(({ paths }) => paths.map((path) => posix.join(workdir, path))));

  const derived = new Set(
    snapshot.files.flatMap(({ path }) => (DERIVED_FOLDER.test(path) ? posix.dirname(path) : [])),
  );
  derived.delete(workdir);
  const isWork = (path: string): boolean => {
    const name = posix.relative(workdir, path);
    if (!isWithin(path, workdir) || /(^|\/)\.git(\/|$)/.test(name)) return false;
    if (omitsGuidance && isGuidance(name)) return false;
    return taken.has(path) || !(DERIVED.test(name) || isUnder(path, derived));
  };
  const filesBy = (files: StoredFile[]): Map<string, StoredFile> =>
    new Map(
      files.filter(({ kind, path }) => kind !== "directory" && isWork(path)).map((file) => [file.path, file]),
    );
  const current = filesBy(snapshot.files);
  const hidden = [...hiddenBy(snapshot)].filter(isWork);
  const missed = [...current.keys(), ...hidden].filter((path) => !taken.has(path));
  // The index keeps bytes as they are, so git's patch is right unless it lacks a file or has one too many.
  const hasRightFiles = missed.length === 0 && [...taken].every(isWork);
  if (appliesTo === "index" && hasRightFiles && sections.every(({ isPlain }) => isPlain))
    return { artifacts, leftOut: [] };

  const old = filesBy(await readBase(trial, hidden, isWork));
  const changed = [...new Set([...old.keys(), ...current.keys()])].filter(
    (path) => contentOf(old.get(path)) !== contentOf(current.get(path)),
  );
  if (appliesTo === "index") for (const path of changed.filter((each) => !taken.has(each))) old.delete(path);
  const sizeOf = (path: string): number =>
    [old.get(path), current.get(path)].reduce(
      (sum, file) => sum + (file?.kind === "file" ? file.size : 0),
      0,
    );
  let total = 0;
  const leftOut = new Set(
    changed
      .filter((path) => !taken.has(path))
      .sort((a, b) => sizeOf(a) - sizeOf(b))
      .filter((path) => {
        total += sizeOf(path);
        return total > MOST_IGNORED_BYTES;
      }),
  );

  const [texts, others]: [string[], string[]] = [[], []];
  for (const path of changed.filter((each) => !leftOut.has(each)))
    ((await isText(old.get(path), objects)) && (await isText(current.get(path), objects))
      ? texts
      : others
    ).push(path);
  const diff = async (paths: string[], mode?: "as binary"): Promise<Buffer[]> => {
    const sides = [old, current].map((files) =>
      relativeTo(
        workdir,
        paths.flatMap((path) => files.get(path) ?? []),
      ),
    );
    return paths.length > 0 ? [withUsualHeaders(await gitDiff(sides as Sides, objects, mode))] : [];
  };
  const stored = await objects.put([...(await diff(texts)), ...(await diff(others, "as binary"))]);
  return {
    artifacts: artifacts.map((artifact) => ({
      ...artifact,
      files: artifact.files.map((file) =>
        posix.join(artifact.source, file.path || ".") === place ? { ...file, ...stored } : file,
      ),
    })),
    leftOut: [...leftOut].slice(0, MOST_NAMED),
  };
}

/** Exported predictions are JSON, which holds only text. Any other file goes in git's binary form. */
async function isText(file: StoredFile | undefined, objects: ObjectStore): Promise<boolean> {
  return file?.kind !== "file" || isUtf8(await gather(objects.open(file.blob)));
}

/** Each file's part of a patch that has no renames. One that `isPlain` is text, and is no link to a repository. */
function sectionsOf(patch: Buffer): { paths: string[]; isPlain: boolean }[] {
  return parseDiff(patch.toString("latin1"), (bytes) => bytes).map(({ paths, header, hunks }) => ({
    paths: paths.map(decodeName),
    isPlain:
      isUtf8(Buffer.from(header + hunks.join(""), "latin1")) &&
      !/^(new file mode|deleted file mode|index \S+) 160000$/m.test(header),
  }));
}

/** Between two folders, git names a new or deleted file twice by the one that has it. Other tools expect a/ and b/. */
function withUsualHeaders(patch: Buffer): Buffer {
  const text = patch
    .toString("latin1")
    .replace(/^diff --git ("?)[ab]\/(.+)\1 \1[ab]\/\2\1$/gm, "diff --git $1a/$2$1 $1b/$2$1");
  return Buffer.from(text, "latin1");
}
