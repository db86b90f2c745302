import { parse, TomlError } from "smol-toml";
import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import { didYouMean } from "../text/spelling.ts";
import { readText } from "./text-file.ts";
import { type KeyPath, TomlLines } from "./toml-lines.ts";

const LARGEST_MIB = 1;
const DEEPEST = 100;

/** A TOML file that can say where each of its keys is. */
export class TomlFile {
  readonly path: string;
  readonly text: string;
  readonly data: Record<string, unknown>;
  #lines: TomlLines | undefined;

  constructor(path: string) {
    this.path = path;
    this.text = readText(path, LARGEST_MIB);
    try {
      this.data = parse(this.text, { maxDepth: DEEPEST });
    } catch (error) {
      if (!(error instanceof TomlError)) throw error;
      const cause = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "");
      const line = this.text.split("\n")[error.line - 1]?.trim().slice(0, 100);
      throw new InputError(`${path}:${error.line}: this is not valid TOML (${cause}). Fix the line: ${line}`);
    }
  }

  /** `file:line: [table] key`, ready for the rest of a sentence. */
  at(path: KeyPath): string {
    this.#lines ??= new TomlLines(this.text);
    const names = path.filter((part) => typeof part === "string");
    const table = names.length > 1 ? `[${names.slice(0, -1).join(".")}] ` : "";
    return `${this.path}:${this.#lines.lineOf(path)}: ${table}${names.at(-1) ?? "the file"}`;
  }

  /**
   * Checks the data and warns of keys that the schema does not know. A type's message in the schema says what a
   * value must be; a custom issue's message is the whole rest of the sentence.
   */
  read<Schema extends z.ZodType>(schema: Schema, warn: (message: string) => void): z.output<Schema> {
    for (const { path, known } of unknownKeys(schema, this.data, [])) {
      warn(`${this.at(path)} is not a known key, and is ignored.${didYouMean(String(path.at(-1)), known)}`);
    }
    const result = schema.safeParse(this.data);
    if (result.success) return result.data;
    throw new InputError(
      result.error.issues.map((issue) => `${this.at(issue.path)} ${this.#explain(issue)}`),
    );
  }

  #explain({ code, path, message }: z.core.$ZodIssue): string {
    if (code === "custom") return message;
    const value = path.reduce<unknown>(
      (item, key) => (typeof item === "object" ? Reflect.get(item ?? {}, key) : item),
      this.data,
    );
    const [expected = "", example] = message.split("\n");
    if (value === undefined)
      return `is missing. It must be ${expected}${example ? `, such as ${example}` : ""}.`;
    const shown =
      typeof value === "number"
        ? String(value)
        : Array.isArray(value) && value.length > 5
          ? `a list of ${value.length}`
          : JSON.stringify(value).slice(0, 80);
    const correction = correctionOf(value, expected);
    const advice = correction ? ` Write ${correction}.` : example ? ` Write, for example, ${example}.` : "";
    return `must be ${expected}, but is ${shown}.${advice}`;
  }
}

/** The message for a type: what a value must be, and one that is. */
export function expecting(what: string, example?: string): { error: string } {
  return { error: example ? `${what}\n${example}` : what };
}

const UNITS: Record<string, Record<string, number>> = {
  seconds: { s: 1, m: 60, h: 3600 },
  megabytes: { m: 1, g: 1024 },
};

/** What the author most likely meant, where the value shows it. */
function correctionOf(value: unknown, expected: string): string | undefined {
  if (expected === "text" && (typeof value === "number" || typeof value === "boolean")) return `"${value}"`;
  if (typeof value !== "string") return undefined;
  if (expected === "a list") return `[${JSON.stringify(value)}]`;
  const [, amount, unit = ""] = /^\s*(\d+(?:\.\d+)?)\s*([a-z])[a-z]*\s*$/i.exec(value) ?? [];
  const factor = UNITS[expected.split(" ").at(-1) ?? ""]?.[unit.toLowerCase()];
  return factor && !/ms\s*$/.test(value) ? String(Number(amount) * factor) : undefined;
}

function* unknownKeys(
  schema: z.core.$ZodType,
  value: unknown,
  path: KeyPath,
): Iterable<{ path: KeyPath; known: string[] }> {
  if (typeof value !== "object" || value === null) return;
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    yield* unknownKeys(schema.unwrap(), value, path);
  } else if (schema instanceof z.ZodPipe) {
    yield* unknownKeys(schema.in instanceof z.core.$ZodTransform ? schema.out : schema.in, value, path);
  } else if (schema instanceof z.ZodArray && Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* unknownKeys(schema.element, item, [...path, index]);
  } else if (schema instanceof z.ZodRecord) {
    for (const [key, item] of Object.entries(value))
      yield* unknownKeys(schema.valueType, item, [...path, key]);
  } else if (schema instanceof z.ZodObject && !Array.isArray(value)) {
    const known = Object.keys(schema.shape);
    for (const [key, item] of Object.entries(value)) {
      if (known.includes(key)) yield* unknownKeys(schema.shape[key], item, [...path, key]);
      else yield { path: [...path, key], known };
    }
  }
}
