import { QUESTIONS, type SampleQuestion } from "../../core/calibration.ts";
import { InputError } from "../../core/errors.ts";
import { readEach } from "../../lib/parse/dataset/row.ts";
import { readRows } from "../../lib/parse/dataset/rows.ts";
import { toCsv } from "../../lib/text/csv.ts";
import { didYouMean } from "../../lib/text/spelling.ts";

/** A spreadsheet's cell holds 32,767 characters. */
const HALF_CELL = 15_000;

/** A CSV file with an empty column for a person's labels. */
export function labelSheet(rows: { id: string; text: string }[]): string {
  return toCsv([["id", "label", "text"], ...rows.map(({ id, text }) => [id, "", fitted(text)])]);
}

function fitted(text: string): string {
  const omitted = text.length - 2 * HALF_CELL;
  return omitted > 0
    ? `${text.slice(0, HALF_CELL)}\n[${omitted} characters are left out]\n${text.slice(-HALF_CELL)}`
    : text;
}

/** A person's labels by row id. Rows without one are left out. `ids` are those that the run knows. */
export async function readLabelSheet(
  path: string,
  ids: Map<string, SampleQuestion>,
): Promise<Map<string, string>> {
  const labels = new Map<string, string>();
  readEach(await readRows(path), (row) => {
    const cell = (column: string): string => {
      const name = Object.keys(row.values).find((each) => each.trim().toLowerCase() === column);
      if (name === undefined)
        throw new InputError(
          `${path}: there is no column "${column}". Keep the header that --write-sample wrote: id, label, text.`,
        );
      return String(row.values[name] ?? "").trim();
    };
    const [id, written] = [cell("id").toLowerCase(), cell("label")];
    if (!written) return;
    const question = ids.get(id);
    if (!question)
      throw new InputError(
        `${row.at("id")} "${id}" is no step of this run. Name the run that the sample was written from.`,
      );
    const allowed: readonly string[] = QUESTIONS[question];
    const label = written.toLowerCase().replace(/[\s-]+/g, "_");
    if (!allowed.includes(label))
      throw new InputError(
        `${row.at("label")} must be one of ${allowed.join(", ")}, but is "${written.slice(0, 40)}".${didYouMean(label, allowed)}`,
      );
    if ((labels.get(id) ?? label) !== label)
      throw new InputError(`${row.at("id")} "${id}" has another label in an earlier row. Keep one of them.`);
    labels.set(id, label);
  });
  if (labels.size === 0)
    throw new InputError(`${path}: no row has a label yet. Fill in the column "label", and save the file.`);
  return labels;
}
