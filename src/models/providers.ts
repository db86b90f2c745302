import { InputError } from "../core/errors.ts";
import { type ModelChoice, PLACEHOLDER_KEY, type Wire } from "../core/model.ts";
import { didYouMean } from "../core/spelling.ts";

interface Provider {
  wire: Wire;
  url: string;
  urlVariable: string;
  /** The variables that can hold a key, each with how it is sent. The first that is set is used. */
  keys: Record<string, (key: string) => Record<string, string>>;
}

const bearer = (key: string): Record<string, string> => ({ authorization: `Bearer ${key}` });

export const PROVIDERS: Readonly<Record<string, Provider>> = {
  openai: {
    wire: "openai",
    url: "https://api.openai.com/v1",
    urlVariable: "OPENAI_BASE_URL",
    keys: { OPENAI_API_KEY: bearer },
  },
  anthropic: {
    wire: "anthropic",
    url: "https://api.anthropic.com",
    urlVariable: "ANTHROPIC_BASE_URL",
    keys: { ANTHROPIC_API_KEY: (key) => ({ "x-api-key": key }), ANTHROPIC_AUTH_TOKEN: bearer },
  },
};

export interface Upstream {
  provider: string;
  url: string;
  credentials: Record<string, string>;
}

/** Reads `provider:name` or `provider/name`. The name may hold either sign itself. */
export function parseModel(text: string): ModelChoice {
  const [, provider, name] = /^([^:/]+)[:/](.+)$/.exec(text) ?? [];
  const known = Object.keys(PROVIDERS);
  if (!provider || !name) {
    const guess = text.startsWith("claude") ? "anthropic" : "openai";
    throw new InputError(
      `--model ${text}: name its provider too, as in ${guess}:${text}. The providers are ${known.join(" and ")}.`,
    );
  }
  if (!known.includes(provider)) {
    throw new InputError(
      `--model ${text}: there is no provider "${provider}".${didYouMean(provider, known)} The providers are ${known.join(" and ")}; ` +
        "for another host that speaks their wire, set OPENAI_BASE_URL or ANTHROPIC_BASE_URL.",
    );
  }
  return { provider, name };
}

/** The providers as this machine's variables configure them. */
export class Providers {
  readonly #env: NodeJS.ProcessEnv;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  realKeys(): string[] {
    return Object.values(PROVIDERS).flatMap(({ keys }) =>
      Object.keys(keys).flatMap((variable) => this.#env[variable]?.trim() || []),
    );
  }

  /** The variables with each real key replaced by the placeholder, under whatever name it stands. */
  shield<Variables extends NodeJS.ProcessEnv>(variables: Variables): Variables {
    const keys = this.realKeys();
    const shielded = (value = ""): string =>
      keys.reduce(
        (text, key) =>
          text.trim() === key || key.length >= 8 ? text.replaceAll(key, PLACEHOLDER_KEY) : text,
        value,
      );
    return Object.fromEntries(
      Object.entries(variables).map(([name, value]) => [name, shielded(value)]),
    ) as Variables;
  }

  wireOf(model: ModelChoice): Wire | undefined {
    return PROVIDERS[model.provider]?.wire;
  }

  /** Where a wire's calls go, or what the user must do first. */
  upstream(wire: Wire): Upstream | string {
    const { url, urlVariable, keys } = PROVIDERS[wire] as Provider;
    const custom = this.#env[urlVariable]?.trim();
    if (custom && !(/^https?:\/\//.test(custom) && URL.canParse(custom)))
      return `${urlVariable} must be an address that starts with http:// or https://.`;
    const [credentials] = Object.entries(keys).flatMap(([variable, headers]) => {
      const key = this.#env[variable]?.trim();
      return key ? [headers(key)] : [];
    });
    // A server of one's own often takes no key.
    if (!credentials && !custom)
      return `${Object.keys(keys)[0]} is not set. Export your key; it never enters a sandbox.`;
    return { provider: wire, url: (custom || url).replace(/\/+$/, ""), credentials: credentials ?? {} };
  }
}
