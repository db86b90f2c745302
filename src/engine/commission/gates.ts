import { posix } from "node:path";
import { type CaseRun, WORKSPACE } from "../../core/commission.ts";
import { contentMark, type ListedFile, type StoredFile, type Upload } from "../../core/files.ts";
import { type Exit, KILLED, type Shell } from "../../core/sandbox.ts";
import type { ObjectStore } from "../../core/store.ts";
import { contentDigest } from "../../lib/os/folders.ts";
import { parseJson } from "../../lib/parse/json.ts";
import { gather } from "../../lib/streams.ts";
import { matchesAny } from "../../lib/text/glob.ts";
import { listSome } from "../../lib/text/words.ts";
import { isDelivered } from "./deliveries.ts";

const INPUTS = [WORKSPACE.delivery, WORKSPACE.cases];
const LARGEST_PARSED = 64 * 2 ** 20;

export function exitGate(exit: Exit, timeoutSec: number): string | null {
  if (exit.kind === "timeout") return `It did not end within ${timeoutSec} s.`;
  if (exit.code === KILLED) return "It was killed, perhaps for its use of memory.";
  return exit.code === 0 ? null : `It exited with ${exit.code}.`;
}

/** Records the state of the delivery and the case. The returned function later lists the files that have changed. */
export async function watchInputs(shell: Shell, uploads: Upload[]): Promise<() => Promise<string | null>> {
  const stamps = async (): Promise<Map<string, string>> =>
    new Map((await shell.list(INPUTS)).filter(({ path }) => isDelivered(path)).map(stampOf));
  const before = await stamps();
  return async () => {
    const after = await stamps();
    const changed = new Set(
      [...before.keys(), ...after.keys()].filter((path) => before.get(path) !== after.get(path)),
    );
    // A file that was only touched, or made executable, is as it was.
    const originals = new Map(uploads.map((file) => [file.path, file]));
    const touched = [...changed].filter((path) => originals.has(path) && after.get(path)?.startsWith("file"));
    for await (const { path, content } of shell.read(touched)) {
      const [original, digest] = [originals.get(path), await contentDigest(content)];
      if (original?.kind === "file" && digest === (await contentDigest(original.open())))
        changed.delete(path);
    }
    const paths = [...changed].map((path) => posix.relative(WORKSPACE.root, path));
    return paths.length > 0 ? `It changed its inputs: ${listSome(paths)}.` : null;
  };
}

function stampOf(file: ListedFile): [path: string, stamp: string] {
  return [file.path, `${file.kind} ${contentMark(file)}`];
}

export async function outputGate(
  { outputs: required, evaluatorGatesLinks }: CaseRun,
  output: StoredFile[],
  objects: ObjectStore,
): Promise<string | null> {
  // A link could point the evaluator at its own expected answers.
  const links = output
    .filter(({ kind, path }) => kind === "symlink" && !(evaluatorGatesLinks && path))
    .map(({ path }) => path || "the folder itself");
  if (links.length > 0) return `Its output holds a link: ${listSome(links)}.`;
  const files = output.filter((file) => file.kind === "file");
  for (const glob of required) {
    const found = files.filter(({ path, size }) => size > 0 && matchesAny([glob], path));
    if (found.length === 0) return glob === "*" ? "It wrote no output." : `Its output lacks ${glob}.`;
    for (const { path, blob } of found.filter(({ path }) => /\.jsonl?$/.test(path))) {
      const text = String(await gather(objects.open(blob), LARGEST_PARSED));
      const values = path.endsWith("l") ? text.split("\n").filter((line) => line.trim()) : [text];
      if (values.some((value) => parseJson(value) === undefined)) return `Its ${path} is not valid JSON.`;
    }
  }
  return null;
}
