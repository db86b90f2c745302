import { z } from "zod";
import { InputError } from "../core/errors.ts";
import type { Price } from "../core/model.ts";
import { isFile } from "./text.ts";
import { expecting, TomlFile } from "./toml-file.ts";

const DEFAULT_PATH = "holdout.toml";

const DOLLARS = expecting("dollars for a million tokens", "2.5");
const dollars = z.number(DOLLARS).min(0, DOLLARS);

const price = z.object(
  { input: dollars, cached: dollars.optional(), output: dollars },
  expecting("a table", "{ input = 2.5, output = 10 }"),
);

const schema = z.object({
  prices: z
    .record(z.string(), price, expecting("a table"))
    .superRefine((prices, context) => {
      for (const model of Object.keys(prices).filter((key) => !/^[^:/]+[:/]./.test(key))) {
        context.addIssue({
          code: "custom",
          path: [model],
          message: `must name its provider too. Write "openai:${model}", in quotes.`,
        });
      }
    })
    .default({}),
});

export interface Config {
  /** The file that it came from. */
  path?: string;
  /** By `provider:name`. */
  prices: Record<string, Price>;
}

/** The file that is named, or else holdout.toml in the current folder, if there is one. */
export function readConfig(path: string | undefined, warn: (message: string) => void): Config {
  if (path !== undefined && !isFile(path))
    throw new InputError(`--config ${path}: there is no such file. Create it, or drop the flag.`);
  if (path === undefined && !isFile(DEFAULT_PATH)) return { prices: {} };
  const { prices } = new TomlFile(path ?? DEFAULT_PATH).read(schema, warn);
  return {
    path: path ?? DEFAULT_PATH,
    prices: Object.fromEntries(
      Object.entries(prices).map(([model, each]) => [model.replace(/[:/]/, ":"), each]),
    ),
  };
}
