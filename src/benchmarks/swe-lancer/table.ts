import { z } from "zod";
import type { SkipsBroken } from "../../core/benchmark.ts";
import { InputError } from "../../core/errors.ts";
import { readChunks } from "../../lib/os/folders.ts";
import * as cell from "../../lib/parse/dataset/cells.ts";
import { unescapePython } from "../../lib/parse/dataset/literal.ts";
import { withClearNumbers } from "../../lib/parse/dataset/numbers.ts";
import { assertDistinct, type Row, readEach, skipsRowBy } from "../../lib/parse/dataset/row.ts";
import { columnsOf, readRows } from "../../lib/parse/dataset/rows.ts";
import { expecting } from "../../lib/parse/toml-file.ts";

export type TaskKind = "swe_manager" | "ic_swe";

export const BENCHMARK_OF: Record<TaskKind, string> = { swe_manager: "swe-lancer", ic_swe: "swe-lancer-ic" };

/** What the rows of both halves have. */
export interface PricedRow {
  id: string;
  price: number;
  labels: Record<string, string>;
  /** The title and description, where the table has columns for them. The legacy layout has none. */
  issue: string | undefined;
  row: Row;
}

/** Text that the current layout stores with Python's escapes. */
export const escaped: z.ZodType<string> = cell.text.transform(unescapePython);

const variantSchema = z.object({
  variant: z.preprocess(
    (value) => (typeof value === "string" ? value.trim().toLowerCase() : value),
    z.enum(["swe_manager", "ic_swe"], expecting("swe_manager or ic_swe")),
  ),
});

const jobSchema = z.object({
  question_id: cell.name,
  price: cell.number.pipe(z.number().nonnegative(expecting("the payout in dollars", "1000"))),
  set: cell.name.optional(),
  title: escaped.optional(),
  description: escaped.optional(),
});

export async function isTable(path: string): Promise<boolean> {
  const columns = await columnsOf(path);
  return ["question_id", "variant"].every((name) => columns.includes(name));
}

export async function hasRowsOf(variant: TaskKind, path: string): Promise<boolean> {
  // Spares most tables a second parse.
  for (const chunk of readChunks(path)) if (chunk.includes(variant)) return true;
  return (await readRows(path)).some(
    ({ values }) => variantSchema.safeParse(values).data?.variant === variant,
  );
}

/** Reads the rows of one half, and says how to run the other's. */
export async function readPricedRows<Value>(
  path: string,
  variant: TaskKind,
  warn: (message: string) => void,
  read: (job: PricedRow) => Value,
  skipsBroken?: SkipsBroken,
): Promise<Value[]> {
  const rows = withClearNumbers(await readRows(path), ["price"]);
  const skips = skipsRowBy("question_id", skipsBroken);
  const values = readEach(
    rows,
    (row) => (row.read(variantSchema).variant === variant ? [read(toJob(row))] : []),
    skips,
  ).flat();
  assertDistinct(rows, "question_id", skips);
  const other = variant === "ic_swe" ? "swe_manager" : "ic_swe";
  const left = rows.filter(({ values }) => variantSchema.safeParse(values).data?.variant === other).length;
  if (values.length === 0 && left > 0)
    throw new InputError(
      `${path}: no row has the variant ${variant}. Read it with --benchmark ${BENCHMARK_OF[other]}.`,
    );
  if (left > 0)
    warn(
      `${BENCHMARK_OF[variant]} takes ${values.length} of the table's ${rows.length} rows. For the rest: --benchmark ${BENCHMARK_OF[other]}.`,
    );
  return values;
}

function toJob(row: Row): PricedRow {
  const { question_id: id, price, set, title, description } = row.read(jobSchema);
  return {
    id,
    price,
    labels: { price: String(price), ...(set && { set }) },
    issue: issueOf(title, description),
    row,
  };
}

export function issueOf(title: string | undefined, description: string | undefined): string | undefined {
  return [title?.trim(), description?.trim()].filter(Boolean).join("\n\n") || undefined;
}

/** With the line ends that GitHub's forms leave, a prompt would depend on how its table was saved. */
export function normaliseText(text: string): string {
  return text.replace(/\r\n?/g, "\n").trim();
}

export function asDollars(price: number): string {
  return `$${price.toLocaleString("en-US")}`;
}
