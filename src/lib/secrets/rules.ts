import { PLACEHOLDER_KEY } from "../../core/model.ts";
import type { Env } from "../../core/task.ts";

// A value that came from the user is a secret unless it is plainly a setting. A name can only make that stricter.

/** A value that is never stored, and the variable from which a later command can take it again. */
export interface Secret {
  name: string;
  value: string;
}

export const MASK = "[masked]";

const SECRET_NAME =
  /(key|token|secret|passw(or)?d|passphrase|credentials?|auth|authorization|cookie)(_|$)|(^|_)(pat|pin|pass|pw|pwd|dsn)(_|$)/i;

/** Such a name says where a credential is, or what kind it is. */
const ABOUT_A_SECRET = /_(file|path|dir|name|type|mode|method|limit|budget|count|length|size)$/i;

export function isSecretName(name: string): boolean {
  const words = name.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/\W/g, "_");
  return SECRET_NAME.test(words) && !ABOUT_A_SECRET.test(words) && !/^(OLD)?PWD$/.test(name);
}

const SWITCH = /^(|[01]|true|false|yes|no|on|off|none|null)$/i;
const NUMBER = String.raw`-?\d{1,9}(\.\d{1,9}){0,3}[a-zA-Z%]{0,3}`;
const WORD = "([A-Z]?[a-z]{1,12}|[A-Z]{1,12})";
const PATH = String.raw`(~|\.{1,2})?(/[._]{0,2}(${WORD}\d{0,2}|v?\d{1,2})([._-]{1,2}(${WORD}\d{0,2}|\d{1,2}))*)+/?`;
const PLAIN = [
  NUMBER,
  WORD,
  `${PATH}(:${PATH})*`,
  `--?[a-z][a-z-]*(=(${NUMBER}|${WORD}))?`,
  String.raw`(C|[a-z]{2}_[A-Z]{2})\.(UTF-8|utf8)`,
  "[A-Z][a-z]+/[A-Z][A-Za-z_]{2,14}",
  String.raw`(https?://)?(localhost|127\.0\.0\.1)(:\d{1,5})?(${PATH}|/)?`,
].join("|");
const PLAIN_VALUE = new RegExp(`^(${PLAIN})$`);

/** Whether a value is plainly a switch, a number, a word, a path, a locale, a local address or a program's flags. */
export function isSetting(name: string, value: string): boolean {
  if (SWITCH.test(value)) return true;
  if (isSecretName(name) || keysIn(value).length > 0) return false;
  // Several words that are no flags may be a passphrase.
  const parts = value.startsWith("-") ? value.split(" ") : [value];
  return value.length < 8 || parts.every((part) => PLAIN_VALUE.test(part));
}

/** Whether a secret only gives access, so that replacing it changes nothing that an agent sees. */
export function isCredential({ name, value }: Secret): boolean {
  return isSecretName(name) && !isSetting(name, value);
}

/** Default passwords, and words that code is full of. */
const COMMON = new Set(
  `password postgres postgresql changeme changeit localhost database default example testing development production
  username mysqlroot mongodb rabbitmq elasticsearch minioadmin administrator anonymous insecure required disabled enabled
  optional placeholder undefined function template internal external readonly standard settings supersecret secret
  secrets public private sqlite3 python3 base64 sha256 not-needed no-key-required sk-no-key-required lm-studio
  test-key test-token api-key api_key access_token ${PLACEHOLDER_KEY}`.split(/\s+/),
);

/** Whether ordinary text holds a value by chance. To replace such a value would alter data, and would protect nothing. */
export function isCommon(value: string): boolean {
  const isMixed = /\d/.test(value) && /[a-z]/i.test(value);
  const shortest = /^[\da-f]*$/i.test(value) ? 10 : isMixed ? 6 : 8;
  return value.length < shortest || COMMON.has(value.toLowerCase());
}

const QUOTED_OR_WORD = String.raw`(?:(?<=["'])(?<value>[^"'\n]+)(?=\\?["'])|(?<value2>[^\s"'\\;&|<>()]+))`;

/** Each finds a `value` or `value2`. One that also finds a `name` counts only if that is a secret's. */
const KEY_SHAPES = [
  /\b(?<value>(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|pypi-|hf_|AKIA|ASIA|AIza|ya29\.|eyJ)(?=[\w.+/-]*[\dA-Z])[\w.+/=-]{8,})/dg,
  /(?::\/\/|(?:^|\s)(?:-u|--user)[ =]["']?)[^\s/:@]*:(?<value>[^\s/@"']+)(?:@|(?<!\/\/\S*)(?=["'\s]|$))/dg,
  /\b(?:Bearer|Basic) +(?<value>[\w.~+/=-]+)/dg,
  new RegExp(
    String.raw`(?<![\w-])(?<name>[\w-]+)\\?["']?(?:=|: *)(?!Bearer |Basic )\\?["']?${QUOTED_OR_WORD}`,
    "dg",
  ),
  new RegExp(String.raw`(?<!\S)(?<name>--[\w-]+|password) +["']?${QUOTED_OR_WORD}`, "dg"),
];

/** A long run of letters and digits. It may be a key, and it may be a commit's id. */
const RANDOM = /(?<![\w+-])(?=[\w+-]*[A-Za-z\d]{16})(?=[\w+-]*\d)(?=[\w+-]*[A-Za-z])[\w+-]{20,}={0,2}/g;

/** What is shaped like a key in a command, an address or a settings file, with the name that it has there. */
export function keysIn(text: string): Secret[] {
  const found = new Map<string, string>();
  for (const shape of KEY_SHAPES) {
    shape.lastIndex = 0;
    for (let match = shape.exec(text); match; match = shape.exec(text)) {
      const { name = "", value2 = "", value = value2 } = match.groups ?? {};
      const isKey = value.length >= 6 && !/^[$~/.<[-]/.test(value) && (!name || isSecretName(name));
      if (isKey && !found.get(value)) found.set(value, name);
      // What a name without a secret is given may hold another pair, as in `-H "X-Api-Key: ..."`.
      if (name && !isKey) shape.lastIndex = match.indices?.groups?.name?.[1] ?? shape.lastIndex;
    }
  }
  return [...found].map(([value, name]) => ({ name, value }));
}

/** `keysIn`, and also what only looks random. */
export function possibleKeysIn(text: string): Secret[] {
  const keys = keysIn(text);
  const others = (withMasks(text, keys).match(RANDOM) ?? []).map((value) => ({ name: "", value }));
  return [...keys, ...others];
}

export function withMasks(text: string, secrets: Secret[]): string {
  return longestFirst(secrets).reduce((rest, { value }) => rest.replaceAll(value, MASK), text);
}

export function longestFirst<Item extends { value: string }>(items: Item[]): Item[] {
  return items.toSorted((a, b) => b.value.length - a.value.length);
}

/** The variables that are not plainly settings. */
export function secretsIn(env: Env = {}): Secret[] {
  return Object.entries(env).flatMap(([name, value]) => (isSetting(name, value) ? [] : { name, value }));
}

/** For variables that did not come from the user: those whose name or shape says that they give access. */
export function credentialsIn(env: Env = {}): Secret[] {
  return secretsIn(env).flatMap((secret) =>
    isCredential(secret) ? secret : keysIn(secret.value).map(({ value }) => ({ name: secret.name, value })),
  );
}
