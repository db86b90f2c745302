import type { z } from "zod";
import { InputError, messageOf } from "../../../core/errors.ts";
import { readText } from "../../../lib/parse/text-file.ts";

/** Reads a JSON file by a schema whose messages, made by `expecting`, say what each value must be. */
export function readJson<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema> {
  const text = readText(path);
  const data = parse(path, text);
  const { success, data: value, error } = schema.safeParse(data);
  if (success) return value;
  throw new InputError(
    error.issues.map(({ path: keys, message }) => {
      const found = keys.reduce<unknown>((item, key) => Reflect.get(Object(item), key), data);
      const [expected, example] = message.split("\n");
      const state = found === undefined ? "is missing" : `is ${JSON.stringify(found).slice(0, 80)}`;
      const advice = example ? ` Write, for example, ${example}.` : "";
      const name = keys.join(".") || "the file";
      return `${path}:${lineAt(text, offsetOf(text, keys))}: ${name} must be ${expected}, but ${state}.${advice}`;
    }),
  );
}

/** `file:line` of a text that the file holds in quotes. */
export function placeOf(path: string, quoted: string): string {
  const text = readText(path);
  return `${path}:${lineAt(text, offsetOf(text, [quoted]))}`;
}

function parse(path: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const [, offset] = /position (\d+)/.exec(messageOf(error)) ?? [];
    const cause = messageOf(error)
      .replace(/\s+/g, " ")
      .replace(/( in JSON)? at position.*/, "");
    const line = offset ? `:${lineAt(text, Number(offset))}` : "";
    throw new InputError(`${path}${line}: this is not valid JSON (${cause}). Fix it.`);
  }
}

function offsetOf(text: string, keys: PropertyKey[]): number {
  return keys.reduce<number>((from, key) => Math.max(from, text.indexOf(`"${String(key)}"`, from)), 0);
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}
