import { z } from "zod";
import { parseJson } from "../json.ts";
import { expecting } from "../toml-file.ts";
import { parseLiteral } from "./literal.ts";

// Schemas for a row's values. A table holds only text, and other formats hold what their writer guessed.

export const text: z.ZodType<string> = z.preprocess(
  (value) => {
    if (value instanceof Date) return value.toISOString();
    return typeof value === "number" || typeof value === "bigint" ? String(value) : value;
  },
  z.string(expecting("text")),
);

/** Text whose surrounding spaces mean nothing, such as an id. */
export const name: z.ZodType<string> = text.transform((value) => value.trim());

export const number: z.ZodType<number> = z.preprocess(toNumber, z.number(expecting("a number", "0.5")));

export const flag: z.ZodType<boolean> = z.preprocess(
  (value) => {
    const word = String(value).trim().toLowerCase();
    return /^(true|yes|1)$/.test(word) || (/^(false|no|0)$/.test(word) ? false : value);
  },
  z.boolean(expecting("true or false")),
);

/** An array, one as JSON or as a Python literal, or one bare item. */
export function list<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z.preprocess(
    (value) => {
      if (typeof value !== "string") return value;
      // What starts as a list and is none was cut short, and must not pass for one item.
      if (/^\s*\[\s*($|["'{\]])/.test(value)) return decoded(value);
      return [value];
    },
    z.array(item, expecting("a list", '["first", "second"]')),
  );
}

/** A structure, or one as JSON or as a Python literal. */
export function nested<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>> {
  return z.preprocess((value) => (typeof value === "string" ? decoded(value) : value), schema);
}

function decoded(cell: string): unknown {
  const json = parseJson(cell);
  if (json !== undefined) return json;
  try {
    return parseLiteral(cell);
  } catch {
    return cell;
  }
}

/** A comma before three digits groups them, and any other is a decimal comma. `withClearNumbers` settles 1,400 first. */
function toNumber(value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  if (typeof value !== "string") return value;
  const digits = value.replace(/^\s*\$|[\s']/g, "");
  if (/^-?[1-9]\d{0,2}(\.\d{3}){2,}$/.test(digits)) return Number(digits.replaceAll(".", ""));
  const plain = /^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(digits)
    ? digits.replaceAll(",", "")
    : digits.replace(
        /^(-?\d{1,3}(?:\.\d{3})*|-?\d+),(\d+)$/,
        (_, whole, part) => `${whole.replaceAll(".", "")}.${part}`,
      );
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : value;
}
