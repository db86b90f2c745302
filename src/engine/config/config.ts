import { dirname } from "node:path";
import { z } from "zod";
import type { AgentRecipe } from "../../core/agent.ts";
import { InputError } from "../../core/errors.ts";
import type { Logger } from "../../core/logger.ts";
import type { Price, ProviderSettings } from "../../core/model.ts";
import { isFile } from "../../lib/parse/text-file.ts";
import { expecting, TomlFile } from "../../lib/parse/toml-file.ts";
import { headerProblem } from "../../models/headers.ts";
import { agentsSchema, toRecipes } from "./config-agents.ts";
import { repositorySchema } from "./repository-settings.ts";

const DEFAULT_PATH = "holdout.toml";

const DOLLARS = expecting("dollars for a million tokens", "2.5");
const dollars = z.number(DOLLARS).min(0, DOLLARS);

const price = z.object(
  { input: dollars, cached: dollars.optional(), cache_write: dollars.optional(), output: dollars },
  expecting("a table", "{ input = 2.5, output = 10 }"),
);

const address = z
  .url({ protocol: /^https?$/, ...expecting("an address", '"http://127.0.0.1:4000/v1"') })
  .optional();

const provider = z.object(
  {
    openai: address,
    responses: address,
    anthropic: address,
    google: address,
    // The message must not quote the value, which may be the key itself.
    key_env: z
      .string(expecting("text", '"MY_API_KEY"'))
      .refine(
        (name) => /^[A-Z_][A-Z0-9_]*$/.test(name),
        'must be the name of a variable, such as "MY_API_KEY", and not the key itself.',
      )
      .optional(),
    headers: z
      .record(
        z.string(),
        z.string(expecting("text", '"research"')),
        expecting("a table", '{ x-team = "research" }'),
      )
      .superRefine((headers, context) => {
        for (const [name, value] of Object.entries(headers)) {
          const message = headerProblem(name, value);
          if (message) context.addIssue({ code: "custom", path: [name], message });
        }
      })
      .optional(),
  },
  expecting("a table"),
);

const RETRIES = expecting("a whole number from 0 to 100", "6");
const SECONDS = expecting("a number of seconds", "600");

const gateway = z.object(
  {
    retries: z.int(RETRIES).min(0, RETRIES).max(100, RETRIES).optional(),
    wait_sec: z.number(SECONDS).min(0, SECONDS).max(86_400, SECONDS).optional(),
    silence_sec: z.number(SECONDS).positive(SECONDS).max(86_400, SECONDS).optional(),
    judge_timeout_sec: z.number(SECONDS).positive(SECONDS).max(86_400, SECONDS).default(900),
  },
  expecting("a table"),
);

const schema = z.object({
  agents: agentsSchema,
  providers: z.record(z.string(), provider, expecting("a table")).default({}),
  gateway: gateway.prefault({}),
  repository: repositorySchema,
  prices: z
    .record(z.string(), price, expecting("a table"))
    .superRefine((prices, context) => {
      for (const model of Object.keys(prices).filter((key) => !/^(echo$|[^:/]+[:/].)/.test(key))) {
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
  providers: Record<string, ProviderSettings>;
  agents: AgentRecipe[];
  gateway: z.output<typeof gateway>;
}

/** The file that is named, or else holdout.toml in the current folder, if there is one. */
export function readConfig(path: string | undefined, log: Logger): Config {
  if (path !== undefined && !isFile(path))
    throw new InputError(`--config ${path}: there is no such file. Create it, or drop the flag.`);
  const found = path ?? (isFile(DEFAULT_PATH) ? DEFAULT_PATH : undefined);
  const { prices, agents, ...rest } = found ? new TomlFile(found).read(schema, log.warn) : schema.parse({});
  return {
    ...rest,
    path: found,
    agents: toRecipes(agents, dirname(found ?? ".")),
    prices: Object.fromEntries(
      Object.entries(prices).map(([model, each]) => [model.replace(/[:/]/, ":"), each]),
    ),
  };
}
