import { InputError } from "../core/errors.ts";
import {
  ECHO,
  type ModelChoice,
  PLACEHOLDER_KEY,
  type ProviderSettings,
  WIRES,
  type Wire,
  type WireUrls,
} from "../core/model.ts";
import { isCommon, type Secret } from "../lib/secrets/rules.ts";
import { didYouMean } from "../lib/text/spelling.ts";
import { CATALOG, type Provider } from "./catalog.ts";
import { CHATGPT_SIGN_IN, chatGpt, chatGptSecrets } from "./clouds/chatgpt.ts";
import type { Destination } from "./clouds/cloud.ts";
import { extraHeaders, headerSecrets, variablesIn } from "./headers.ts";

export interface Upstream extends Destination {
  provider: string;
  /** The variable that the key came from, if there is one. */
  variable?: string;
}

/** OpenAI's own hosts, in any region, and Azure's. Their newer models take tools only on Responses. */
const HAS_RESPONSES =
  /^https:\/\/([\w-]+\.)*(api\.openai\.com|(openai|cognitiveservices|services\.ai)\.azure\.(com|us))([:/]|$)/i;

const MAKERS = { claude: "anthropic", gemini: "google", deepseek: "deepseek", kimi: "moonshot", glm: "zai" };

/** The providers as the catalogue, `holdout.toml` and this machine's variables give them. */
export class Providers {
  readonly env: NodeJS.ProcessEnv;
  readonly #settings: Record<string, ProviderSettings>;
  /** A cloud's SDK keeps its tokens, so each is set up once. */
  readonly #clouds = new Map<string, Destination | string>();

  constructor(env: NodeJS.ProcessEnv, settings: Record<string, ProviderSettings> = {}) {
    this.env = env;
    this.#settings = settings;
  }

  names(): string[] {
    return [...new Set([...Object.keys(CATALOG), ...Object.keys(this.#settings)])];
  }

  /** Reads `provider:name` or `provider/name`. The name may hold either sign itself. */
  parse(text: string, flag = "--model"): ModelChoice {
    if (text === ECHO.name) return ECHO;
    const [, provider, name] = /^([^:/]+)[:/](.+)$/.exec(text) ?? [];
    const known = this.names();
    if (provider && name && known.includes(provider)) {
      if (this.wiresOf(provider).length > 0) return { provider, name };
      throw new InputError(
        `${flag} ${text}: ${provider} has no address. Give one under [providers.${provider}], as in openai = "http://127.0.0.1:4000/v1".`,
      );
    }
    const guess = Object.entries(MAKERS).find(([family]) => text.startsWith(family))?.[1] ?? "openai";
    throw new InputError(
      provider
        ? `${flag} ${text}: there is no provider "${provider}".${didYouMean(provider, known)} Choose ${known.join(", ")}, or add [providers.${provider}] to holdout.toml.`
        : `${flag} ${text}: name its provider too, as in ${guess}:${text}. "holdout list" shows the providers.`,
    );
  }

  /** The variables that it reads: those of its key first. */
  variablesOf(provider: string): string[] {
    const { subscription, urlVariable } = CATALOG[provider] ?? {};
    return [...this.#keyVariables(provider), subscription, urlVariable].filter((name) => name !== undefined);
  }

  /** Whether the user has given it a key or an address. */
  isConfigured(provider: string): boolean {
    return provider in this.#settings || this.variablesOf(provider).some((name) => this.#read(name));
  }

  /** A provider of the user's own that has a cloud's name is not one. */
  isCloud(provider: string): boolean {
    return Boolean(CATALOG[provider]?.cloud) && !WIRES.some((wire) => this.#settings[provider]?.[wire]);
  }

  /** The variable of its subscription's token, if that is set. */
  subscriptionOf(provider: string): string | undefined {
    const variable = CATALOG[provider]?.subscription;
    return this.#read(variable) && variable;
  }

  realKeys(): Secret[] {
    const keys = this.names()
      .flatMap((name) => [...this.#keyVariables(name), CATALOG[name]?.subscription])
      .flatMap((name) => {
        const value = this.#read(name);
        if (!name || !value) return [];
        return name === CHATGPT_SIGN_IN ? chatGptSecrets(value) : { name, value };
      });
    const inHeaders = this.names().flatMap((name) =>
      headerSecrets(CATALOG[name], this.#settings[name], this.env),
    );
    return [...keys, ...inHeaders];
  }

  /** The variables, with the placeholder for each key that is not set. They serve to plan what others will run. */
  withStandInKeys(): NodeJS.ProcessEnv {
    const unset = this.names()
      .flatMap((name) => [...this.#keyVariables(name), ...variablesIn(this.#settings[name])])
      .filter((name) => !this.#read(name));
    return { ...this.env, ...Object.fromEntries(unset.map((name) => [name, PLACEHOLDER_KEY])) };
  }

  /** The variables with each real key replaced by the placeholder, under whatever name it stands. */
  shield<Variables extends NodeJS.ProcessEnv>(variables: Variables): Variables {
    const keys = this.realKeys().map(({ value }) => value);
    const shielded = (value = ""): string =>
      keys.reduce(
        (text, key) => (text.trim() === key || !isCommon(key) ? text.replaceAll(key, PLACEHOLDER_KEY) : text),
        value,
      );
    return Object.fromEntries(
      Object.entries(variables).map(([name, value]) => [name, shielded(value)]),
    ) as Variables;
  }

  /** The wires that it speaks, the preferred one first. */
  wiresOf(provider: string): Wire[] {
    if (provider === ECHO.provider) return [...WIRES];
    const listed = CATALOG[provider];
    const own = WIRES.filter((wire) => this.#settings[provider]?.[wire]);
    if (listed?.cloud && own.length > 0) return own;
    const wires = [...new Set([...(Object.keys(listed?.paths ?? {}) as Wire[]), ...own])];
    // A server that stands in for OpenAI is surer to have Chat Completions than Responses.
    const address = this.#read(listed?.urlVariable);
    const isStandIn = provider === "openai" && address && !HAS_RESPONSES.test(address);
    return isStandIn ? WIRES.filter((wire) => wires.includes(wire)) : wires;
  }

  /** Where a wire's calls go, or what the user must do first. `subscription` is the token that the client may use. */
  upstream(provider: string, wire: Wire, subscription?: string): Upstream | string {
    if (provider === ECHO.provider) return { provider, url: "", credentials: {} };
    const headers = extraHeaders(provider, CATALOG[provider], this.#settings[provider], this.env);
    if (typeof headers === "string") return headers;
    const listed = CATALOG[provider];
    const variables = this.#keyVariables(provider);
    const usable =
      subscription && subscription === listed?.subscription ? [...variables, subscription] : variables;
    const variable = usable.find((name) => this.#read(name));
    const found = this.isCloud(provider)
      ? this.#cloud(provider, wire, variable)
      : this.#host(provider, wire, variable);
    if (typeof found === "string") return found;
    return { ...found, provider, variable, credentials: { ...found.credentials, ...headers } };
  }

  #cloud(provider: string, wire: Wire, variable: string | undefined): Destination | string {
    const { cloud, paths, urlVariable } = CATALOG[provider] ?? {};
    if (!cloud || paths?.[wire] === undefined) return `${provider} does not speak the ${wire} wire.`;
    const address = this.#read(urlVariable)?.replace(/\/+$/, "");
    if (address && !isAddress(address)) return notAnAddress(urlVariable);
    const read = (...names: string[]): string | undefined =>
      names.map((name) => this.#read(name)).find(Boolean);
    const found = this.#clouds.get(provider) ?? cloud({ address, variable, key: this.#read(variable), read });
    this.#clouds.set(provider, found);
    return found;
  }

  #host(provider: string, wire: Wire, variable: string | undefined): Destination | string {
    const listed = CATALOG[provider]?.cloud ? undefined : CATALOG[provider];
    const custom = this.#read(listed?.urlVariable);
    const moved = listed && custom ? movedUrls(listed, custom) : {};
    if (!moved) return notAnAddress(listed?.urlVariable);
    const own = (moved[wire] ?? this.#settings[provider]?.[wire])?.replace(/\/+$/, "");
    const path = listed?.paths[wire];
    if (!own && path === undefined) return `${provider} does not speak the ${wire} wire.`;
    const url = own ?? `${listed?.origin}${path}`;

    const key = this.#read(variable);
    if (key && variable === CHATGPT_SIGN_IN) return chatGpt(key, own);
    if (key && variable) return { url, credentials: credentialsOf(variable, key, wire) };
    // A server of one's own often takes no key.
    if (!this.#settings[provider]?.key_env && (own || url.startsWith("http:")))
      return { url, credentials: {} };
    const token = this.subscriptionOf(provider);
    const onlyToken = token ? ` ${token} is for its vendor's own agent alone.` : "";
    return `${this.#keyVariables(provider)[0]} is not set. Export your key; it never enters a sandbox.${onlyToken}`;
  }

  #keyVariables(provider: string): string[] {
    const own = this.#settings[provider]?.key_env;
    if (own) return [own];
    return CATALOG[provider]?.cloud && !this.isCloud(provider) ? [] : (CATALOG[provider]?.keys ?? []);
  }

  #read(variable: string | undefined): string | undefined {
    return (variable && this.env[variable]?.trim()) || undefined;
  }
}

function isAddress(text: string): boolean {
  return /^https?:\/\//.test(text) && URL.canParse(text);
}

function notAnAddress(variable: string | undefined): string {
  return `${variable} must be an address that starts with http:// or https://.`;
}

/** Each wire's address, given the variable's value: the first wire's, or the bare server's. `null` if it is neither. */
function movedUrls({ paths, urlVariable }: Provider, value: string): Partial<WireUrls> | null {
  // Ollama's own programs take a bare host, with or without its port.
  const isBare = urlVariable === "OLLAMA_HOST" && !value.includes("://");
  const address = isBare ? `http://${value}${/:\d+/.test(value) ? "" : ":11434"}` : value.replace(/\/+$/, "");
  if (!isAddress(address)) return null;
  const [first = ""] = Object.values(paths);
  const isServer = new URL(address).pathname === "/" && urlVariable !== "OPENAI_BASE_URL";
  const root =
    first && address.endsWith(first) ? address.slice(0, -first.length) : address.replace(/\/v1$/, "");
  return Object.fromEntries(
    Object.entries(paths).map(([wire, path]) => [wire, path === first && !isServer ? address : root + path]),
  );
}

function credentialsOf(variable: string, key: string, wire: Wire): Record<string, string> {
  const bearer = { authorization: `Bearer ${key}` };
  if (wire === "google") return { "x-goog-api-key": key };
  if (wire !== "anthropic" || variable.endsWith("AUTH_TOKEN")) return bearer;
  // Other hosts of Anthropic's wire differ in which header they read.
  return { ...(variable !== "ANTHROPIC_API_KEY" && bearer), "x-api-key": key };
}
