import { z } from "zod";
import { InputError } from "../../../core/errors.ts";
import { PATCH_FILE, type RunExport, type StoredTrial } from "../../../core/submission.ts";
import { name, text } from "../../../lib/parse/dataset/cells.ts";
import { readEach } from "../../../lib/parse/dataset/row.ts";
import { readRows } from "../../../lib/parse/dataset/rows.ts";
import { didYouMean } from "../../../lib/text/spelling.ts";

export interface Prediction {
  task: string;
  author: string;
  patch: string;
}

const UNNAMED = "predictions";

const schema = z.object({
  instance_id: name.optional(),
  model_name_or_path: name.default(UNNAMED),
  model_patch: text.default(""),
});

/** An array, an object by id, or one a line. Of two for one task by one model, the last stands. */
export async function readPredictions(
  path: string,
  tasks: ReadonlySet<string>,
  warn: (message: string) => void,
): Promise<Prediction[]> {
  const rows = await readRows(path);
  if (rows.length === 0) throw new InputError(`${path}: there is no prediction here. Name a file with some.`);
  const predictions = new Map<string, Prediction>();
  readEach(rows, (row) => {
    const { instance_id: task = row.key, model_name_or_path: author, model_patch: patch } = row.read(schema);
    if (task === undefined) throw new InputError(`${row.at("instance_id")} is missing. It must name a task.`);
    if (!tasks.has(task))
      throw new InputError(
        `${row.at("instance_id")} is ${task}, which is not among the tasks.${didYouMean(task, tasks)} Name the dataset that these were made for.`,
      );
    // A null patch is an empty one, but a misnamed column would fail every task in silence.
    if (!("model_patch" in row.values))
      throw new InputError(`${row.at("model_patch")} is missing. It must be a diff, or null for none.`);
    const slot = JSON.stringify([author, task]);
    if (predictions.has(slot))
      warn(`${row.place}: this is a second prediction for ${task}. It replaces the first.`);
    predictions.set(slot, { task, author, patch });
  });
  return [...predictions.values()];
}

export function patchOf(trial: StoredTrial): string | null {
  return trial.file(`artifacts/${PATCH_FILE}`);
}

/** The run id that other harnesses use for this export. */
export function runIdOf({ attempt }: RunExport): string {
  return `attempt-${attempt}`;
}

/** The keyed form, which SWE-bench's harness and Foresight-SWE's both take. */
export function* exportPredictions(exported: RunExport): Iterable<[path: string, text: string]> {
  const entries = exported.trials.flatMap((trial) => {
    const patch = patchOf(trial);
    const prediction = { instance_id: trial.task, model_name_or_path: exported.author, model_patch: patch };
    return patch === null ? [] : [[trial.task, prediction]];
  });
  if (entries.length > 0)
    yield [
      `${exported.author}.${runIdOf(exported)}.preds.json`,
      `${JSON.stringify(Object.fromEntries(entries), null, 2)}\n`,
    ];
}
