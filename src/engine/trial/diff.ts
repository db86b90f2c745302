import { messageOf } from "../../core/errors.ts";
import {
  hiddenBy,
  isUnder,
  isWithin,
  type Snapshot,
  type StoredFile,
  withoutShared,
} from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Step } from "../../core/task.ts";
import { readBase } from "./base-files.ts";
import type { Sides } from "./git-diff.ts";
import { gitDiff } from "./git-diff.ts";
import { relativeTo } from "./recorder.ts";
import type { Trial } from "./trial.ts";

/** The diff is for reading. The snapshot has all that these limits leave out of it. */
const NOT_SHOWN = /(^|\/)(\.git|node_modules|__pycache__|\.venv)(\/|$)/;
const LARGEST_FILE = 4 * 2 ** 20;
const LARGEST_TOTAL = 32 * 2 ** 20;

/** Writes what the agent changed in the working directory during one turn, as a patch that `git apply` takes. */
export async function writeDiff(
  trial: Trial,
  step: Step,
  workdir: string,
  before: Snapshot,
  after: Snapshot,
): Promise<void> {
  const patch = await diff(trial, workdir, before, after).catch(
    (error) => `# There is no diff: ${messageOf(error)}\n`,
  );
  await trial.store.folder(step.id).write("diff.patch", patch);
}

async function diff(
  trial: Trial,
  workdir: string,
  before: Snapshot,
  after: Snapshot,
): Promise<Buffer | string> {
  const isShown = (path: string): boolean =>
    isWithin(path, workdir) && !isWithin(path, PATHS.logs) && !NOT_SHOWN.test(path.slice(workdir.length));
  const [hiddenBefore, hiddenAfter] = [hiddenBy(before), hiddenBy(after)];
  const originals = await readBase(
    trial,
    [...hiddenAfter].filter((path) => isShown(path) && !hiddenBefore.has(path)),
    isShown,
    { file: LARGEST_FILE, total: LARGEST_TOTAL },
  );
  const [lost, gained] = withoutShared(before.files, after.files);
  const filesAt = (hidden: Set<string>, own: StoredFile[]): Map<string, StoredFile> =>
    new Map(
      [...originals.filter(({ path }) => !isUnder(path, hidden)), ...own]
        .filter(({ kind, path }) => kind !== "directory" && isShown(path))
        .map((file) => [file.path, file]),
    );
  const [old, current] = [filesAt(hiddenBefore, lost), filesAt(hiddenAfter, gained)];
  const changed = [...new Set([...old.keys(), ...current.keys()])].filter(
    (path) => contentOf(old.get(path)) !== contentOf(current.get(path)),
  );

  if (changed.length === 0) return "";
  const sizeOf = (path: string): number => Math.max(...[old.get(path), current.get(path)].map(shownSize));
  let total = 0;
  const shown = new Set(
    changed
      .toSorted((a, b) => sizeOf(a) - sizeOf(b))
      .filter((path) => {
        total += sizeOf(path);
        return sizeOf(path) <= LARGEST_FILE && total <= LARGEST_TOTAL;
      }),
  );
  const notes = changed
    .filter((path) => !shown.has(path))
    .map((path) => `# Changed, and too large to show: ${JSON.stringify(path)}\n`);

  const sides = [old, current].map((files) =>
    relativeTo(
      workdir,
      [...files.values()].filter(({ path }) => shown.has(path)),
    ),
  );
  return Buffer.concat([Buffer.from(notes.join("")), await gitDiff(sides as Sides, trial.store.objects)]);
}

/** A file that was not read is too large to show, whatever its size. */
function shownSize(file: StoredFile | undefined): number {
  if (file?.kind !== "file") return 0;
  return file.blob ? file.size : Number.POSITIVE_INFINITY;
}

export function contentOf(file: StoredFile | undefined): string | undefined {
  if (file?.kind === "symlink") return `link ${file.target}`;
  return file?.kind === "file" ? `${file.mode & 0o100} ${file.blob}` : undefined;
}
