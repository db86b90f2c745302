import { z } from "zod";
import type { SkipsBroken } from "../../../core/benchmark.ts";
import { InputError } from "../../../core/errors.ts";
import { closestWord } from "../../text/spelling.ts";

const MOST_PROBLEMS = 20;

/** One record of a dataset, which can say where it is. */
export class Row {
  /** `file:line`, or `file: row N` where the file has no lines. */
  readonly place: string;
  readonly values: Record<string, unknown>;
  /** What it is filed under, where the file is one object of rows. */
  readonly key: string | undefined;
  /** What separates its cells, where the file is a table. */
  readonly delimiter: string | undefined;

  constructor(place: string, values: Record<string, unknown>, key?: string, delimiter?: string) {
    this.delimiter = delimiter;
    this.place = place;
    this.values = values;
    this.key = key;
  }

  /** `file:line: field`, ready for the rest of a sentence. */
  at(field: string): string {
    return `${this.place}: ${field}`;
  }

  /**
   * Checks the row. Nulls and empty cells count as absent, and other columns are ignored. A type's message in the
   * schema says what a value must be; a custom issue's message is the whole rest of the sentence.
   */
  read<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    const fields = schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
    const lacking = new Map(
      fields.filter((field) => !(field in this.values)).map((field) => [plainName(field), field]),
    );
    const given = Object.entries(this.values)
      .filter(([, value]) => value !== null && value !== "")
      .map(([column, value]) => [lacking.get(plainName(column)) ?? column, value]);
    const result = schema.safeParse(Object.fromEntries(given), { reportInput: true });
    if (result.success) return result.data;
    throw new InputError(
      result.error.issues.map(
        (issue) => `${this.at(issue.path.join(".") || "this row")} ${this.#explain(issue)}`,
      ),
    );
  }

  #explain({ code, path, message, input }: z.core.$ZodIssue): string {
    if (code === "custom") return message;
    const [expected, example] = message.split("\n");
    if (input !== undefined) {
      const shown = typeof input === "bigint" ? String(input) : JSON.stringify(input, asJson).slice(0, 80);
      return `must be ${expected}, but is ${shown}.${example ? ` Write, for example, ${example}.` : ""}`;
    }
    const field = String(path[0]);
    const slip = field in this.values ? undefined : closestWord(field, Object.keys(this.values));
    const hint = slip && Math.abs(slip.length - field.length) <= 1 ? ` Is "${slip}" meant for it?` : "";
    return `is missing. It must be ${expected}${example ? `, such as ${example}` : ""}.${hint}`;
  }
}

/** A spreadsheet's "Instance ID" is the column instance_id. */
export function plainName(column: string): string {
  return column.toLowerCase().replace(/[ -]/g, "_");
}

function asJson(_key: string, value: unknown): unknown {
  return typeof value === "bigint" ? Number(value) : value;
}

/** Whether a row with these problems may be left out. */
type SkipsRow = (row: Row, problems: string[]) => boolean;

/** Asks about a row by the name in its column `field`. */
export function skipsRowBy(field: string, skipsBroken: SkipsBroken | undefined): SkipsRow {
  return ({ values }, problems) => {
    const [, name] = Object.entries(values).find(([column]) => plainName(column) === field) ?? [];
    return skipsBroken?.(String(name ?? "").trim() || undefined, problems) ?? false;
  };
}

/** Reads every row, and throws the first problems together. A wrong column would otherwise fill the screen. */
export function readEach<Value>(rows: Row[], read: (row: Row) => Value, skips?: SkipsRow): Value[] {
  const problems: string[] = [];
  const values = rows.flatMap((row) => {
    try {
      return [read(row)];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (!skips?.(row, error.problems)) problems.push(...error.problems);
      return [];
    }
  });
  if (problems.length === 0) return values;
  const more = problems.length - MOST_PROBLEMS;
  throw new InputError([...problems.slice(0, MOST_PROBLEMS), ...(more > 0 ? [`And ${more} more.`] : [])]);
}

/** Throws if two rows have the same value in `field`. */
export function assertDistinct(rows: Row[], field: string, skips?: SkipsRow): void {
  const first = new Map<unknown, Row>();
  readEach(
    rows,
    (row) => {
      const value = row.values[field];
      const other = first.get(value);
      if (other)
        throw new InputError(
          `${row.at(field)} ${value} is also at ${other.place}. Remove one of the two rows.`,
        );
      if (value) first.set(value, row);
    },
    skips,
  );
}
