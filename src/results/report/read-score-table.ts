import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import { name, number } from "../../lib/parse/dataset/cells.ts";
import { withClearNumbers } from "../../lib/parse/dataset/numbers.ts";
import { Row, readEach } from "../../lib/parse/dataset/row.ts";
import { readRows } from "../../lib/parse/dataset/rows.ts";
import { expecting } from "../../lib/parse/toml-file.ts";

const STATUSES = ["passed", "failed", "error", "unfinished"] as const;
const WORDS: Record<string, number> = {
  true: 1,
  yes: 1,
  pass: 1,
  passed: 1,
  false: 0,
  no: 0,
  fail: 0,
  failed: 0,
};
const NO_VALUE = /^(|-|n\/?a|#n\/a|nan|null|none)$/i;
const GUARD = /^'(?='*\s*[-+=@])/;

const known = <Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> =>
  z.preprocess((value) => (NO_VALUE.test(String(value ?? "").trim()) ? undefined : value), schema.optional());
const amount = known(number.pipe(z.number().min(0, expecting("a number of 0 or more"))));

const COLUMNS = {
  task: name,
  agent: name,
  benchmark: name.optional(),
  model: name.optional(),
  effort: name.optional(),
  variant: name.optional(),
  attempt: known(name),
  step: known(name),
  status: known(
    z.preprocess(
      (value) => String(value).trim().toLowerCase(),
      z.enum(STATUSES, expecting(STATUSES.join(", "))),
    ),
  ),
  tag: known(name),
  cost: amount,
  minutes: amount,
  turns: known(number),
};
const NUMERIC = ["score", "cost", "cost_usd", "minutes", "turns", "price"];
const NEEDED = ["task", "agent", "score"];
const OTHER_NAMES: Record<string, string> = { builder: "agent", cost_usd: "cost" };

/** One trial, or one step of one. */
export type ScoreRow = z.output<z.ZodObject<typeof COLUMNS>> & {
  place: string;
  /** Absent where it was not scored. */
  score?: number;
  /** It was written as a word or a percentage, so 1 stands for full marks. */
  isShare: boolean;
  labels: Record<string, string>;
};

/** Any column that it does not know is a label. */
export async function readScoreTable(path: string): Promise<ScoreRow[]> {
  const rows = withClearNumbers(await readRows(path), NUMERIC).map(normaliseRow);
  if (rows.length === 0)
    throw new InputError(
      `${path}: this table has no rows. Give one for each trial, below the header task,agent,score.`,
    );
  const columns = [...new Set(rows.flatMap(({ values }) => Object.keys(values)))];
  const missing = NEEDED.filter((column) => !columns.includes(column));
  if (missing.length > 0)
    throw new InputError(
      `${path}: a table of scores needs the columns task, agent and score, and this lacks ${missing.join(" and ")}. It has ${columns.slice(0, 12).join(", ")}. Rename one, or name a run's folder.`,
    );
  return readEach(rows, toScoreRow);
}

/** Column names and accents in one spelling, and cells without the apostrophe that keeps a spreadsheet from running them. */
function normaliseRow({ place, values }: Row): Row {
  const cells = new Map<string, unknown>();
  for (const [heading, value] of Object.entries(values)) {
    const column = heading.trim().toLowerCase().replace(/\s+/g, "_");
    if (cells.has(column)) throw new InputError(`${place}: two columns are named ${column}. Remove one.`);
    const cell = typeof value === "string" ? value.normalize().trim().replace(GUARD, "") : value;
    if (column) cells.set(column, cell);
  }
  for (const [other, column] of Object.entries(OTHER_NAMES))
    if (cells.has(other) && !cells.has(column)) cells.set(column, cells.get(other)).delete(other);
  return new Row(place, Object.fromEntries(cells));
}

function toScoreRow(row: Row): ScoreRow {
  const { score: given, ...others } = row.values;
  const text = String(given).toLowerCase();
  const word = Object.hasOwn(WORDS, text) ? WORDS[text] : undefined;
  const isPercentage = /\d\s*%$/.test(text);
  const cell = word ?? (isPercentage ? text.slice(0, -1) : given);
  const { score, price, ...columns } = new Row(row.place, { ...others, score: cell }).read(
    z.object({ ...COLUMNS, score: known(number), price: amount }),
  );
  const labels = Object.entries(others).flatMap(([label, value]) =>
    Object.hasOwn(COLUMNS, label) || value === "" || typeof value === "object"
      ? []
      : [[label, String(value)]],
  );
  return {
    ...columns,
    place: row.place,
    score: score !== undefined && isPercentage ? score / 100 : score,
    isShare: isPercentage || word !== undefined,
    labels: { ...Object.fromEntries(labels), ...(price !== undefined && { price: String(price) }) },
  };
}
