import { z } from "zod";
import { expecting } from "../../../lib/parse/toml-file.ts";
import { isHostRule } from "../../../lib/text/hosts.ts";

/** Harbor takes a number that is written in quotes. */
function numeric<Schema extends z.ZodType>(schema: Schema): z.ZodPreprocess<Schema> {
  return z.preprocess(
    (value) => (typeof value === "string" && /^\s*-?\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value),
    schema,
  );
}

const SECONDS = expecting("a number of seconds", "600");
const CORES = expecting("a positive number of cores", "2");
const MEGABYTES = expecting("a whole number of megabytes", "2048");
const COUNT = expecting("a whole number", "1");

export const text = z.string(expecting("text"));
export const anyNumber = numeric(z.number(expecting("a number", "1.0")));
export const seconds = numeric(z.number(SECONDS).min(0, SECONDS));
export const limitSeconds = numeric(
  z.number(SECONDS).positive(expecting("a positive number of seconds", "600")),
);
export const cores = numeric(z.number(CORES).positive(CORES));
export const megabytes = numeric(z.int(MEGABYTES).min(0, MEGABYTES));
export const count = numeric(z.int(COUNT).min(0, COUNT));
export const user = z
  .union([z.string().min(1), z.int().min(0)], expecting("a user's name or number", '"agent"'))
  .transform(String);
export const textMap = z.record(z.string(), text, expecting("a table of texts", '{ NAME = "value" }'));

const PATH = expecting("an absolute path", '"/app"');
export const absolutePath = z.string(PATH).regex(/^(\/|[A-Za-z]:[\\/])/, PATH);

const HOST = expecting("a host, *.host, IP address or CIDR range, with no port or scheme", '"example.com"');
export const hostRule = z
  .string(HOST)
  .trim()
  .toLowerCase()
  .check((context) => {
    if (!isHostRule(context.value))
      context.issues.push({
        code: "invalid_format",
        format: "host",
        input: context.value,
        message: HOST.error,
      });
  });

const SIZE = expecting("a size with the suffix G, M or K", '"2G"');
/** In megabytes. */
export const oldSize = z
  .string(SIZE)
  .regex(/^\s*\d+(\.\d+)?\s*[gmk]\s*$/i, SIZE)
  .transform((size) =>
    Math.trunc(Number.parseFloat(size) * 1024 ** ("kmg".indexOf(size.trim().slice(-1).toLowerCase()) - 1)),
  );

export function oneOf<const Word extends string>(
  ...words: [Word, ...Word[]]
): z.ZodEnum<{ [Each in Word]: Each }> {
  const quoted = words.map((word) => `"${word}"`);
  return z.enum(words, expecting(`${quoted.slice(0, -1).join(", ")} or ${quoted.at(-1)}`));
}

export function list<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z.array(item, expecting("a list"));
}

export function table<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> {
  return z.object(shape, expecting("a table"));
}

export function addIssue(context: z.core.$RefinementCtx, key: string, message: string): void {
  context.addIssue({ code: "custom", path: [key], message });
}
