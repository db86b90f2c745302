import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Install, Registry } from "../../core/setup.ts";
import type { Env } from "../../core/task.ts";
import { authorityBundle, isLoopback } from "../../lib/os/network.ts";
import { credentialsIn, secretsIn } from "../../lib/secrets/rules.ts";
import { Secrets } from "../../lib/secrets/secrets.ts";

interface Places {
  variables: RegExp;
  /** Files in the home, each with the variable that names another in its place. */
  files: Record<string, string | null>;
}

/** Where each kind of client keeps a registry's address and credentials. A task can ask for no other file. */
const PLACES: Record<Registry, Places> = {
  npm: {
    variables:
      /^(npm_config_(@.*|\/\/.*|registry|_auth.*|always.auth|strict.ssl|(https.|no)?proxy)|YARN_(NPM_.*|REGISTRY|UNSAFE_HTTP_WHITELIST)|NPM_TOKEN|NODE_AUTH_TOKEN)$/i,
    files: { ".npmrc": "NPM_CONFIG_USERCONFIG", ".yarnrc": null, ".yarnrc.yml": null },
  },
  pypi: {
    variables:
      /^(PIP_((EXTRA_)?INDEX_URL|TRUSTED_HOST|NO_INDEX|FIND_LINKS|DEFAULT_TIMEOUT)|UV_(.*INDEX.*|INSECURE_HOST)|POETRY_(HTTP_BASIC|REPOSITORIES)_.*)$/,
    files: {
      ".config/pip/pip.conf": "PIP_CONFIG_FILE",
      ".pip/pip.conf": null,
      ".config/uv/uv.toml": "UV_CONFIG_FILE",
      ".config/pypoetry/auth.toml": null,
      ".netrc": "NETRC",
    },
  },
  go: {
    variables: /^GO(PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|INSECURE)$/,
    files: { ".config/go/env": "GOENV", ".netrc": "NETRC" },
  },
  cargo: {
    variables: /^CARGO_REGISTR(IES|Y)_.*$/,
    files: { ".cargo/config.toml": null, ".cargo/credentials.toml": null },
  },
  maven: {
    variables: /^ORG_GRADLE_PROJECT_.*$/,
    files: {
      ".m2/settings.xml": null,
      ".m2/settings-security.xml": null,
      ".gradle/gradle.properties": null,
      ".gradle/init.gradle": null,
    },
  },
};

/** The variable by which users say that they trust the tasks that they run. */
export const LEND = "HOLDOUT_LEND_CREDENTIALS";

/** Addresses with no user, password or query. */
const PLAIN_ADDRESSES = /^((https?:\/\/[\w.:-]+(\/[\w.-]{0,24})*|direct|off)[,| ]?)+$/;
const PROXY = /^(https?|no)_proxy$/i;
const AUTHORITIES = [
  "SSL_CERT_FILE",
  "REQUESTS_CA_BUNDLE",
  "NODE_EXTRA_CA_CERTS",
  "PIP_CERT",
  "CARGO_HTTP_CAINFO",
];
/** In a URL, after a key in a settings file, or in a .netrc. */
const SECRET_VALUE =
  /:\/\/(?:[^\s/:@]*:|(?=[^\s/:@]{16,}@))([^\s/@]+)@|(?:token|password|_auth|ident)["']?\s*[=:>\s]\s*["']?(?:Bearer )?([^\s"'<$]+)/gi;

/** What one install is given of the user's settings. None of it may outlast the install. */
export interface InstallCredentials {
  env: Env;
  /** By path in the home. */
  files: Map<string, string>;
  /** A bundle of certificate authorities, and the variables that should name it. */
  authorities?: { text: string; variables: string[] };
  secrets: Secrets;
  /** Whether credentials were kept back, since a task from anywhere may ask for them. */
  isWithheld: boolean;
}

/**
 * The names of the proxy's variables that an image's build may have. As in an install, a task's own commands get no
 * password unless the user lends it.
 */
export function proxyVariablesForBuild(hostEnv: NodeJS.ProcessEnv, seesLoopback: boolean): string[] {
  return Object.entries(hostEnv).flatMap(([name, value]) => {
    if (!value || !PROXY.test(name) || (!seesLoopback && isLoopback(value))) return [];
    return hostEnv[LEND] === "1" || /^no_/i.test(name) || PLAIN_ADDRESSES.test(value) ? name : [];
  });
}

export function credentialsFor(
  { registries, credentials, trusted }: Install,
  hostEnv: NodeJS.ProcessEnv,
): InstallCredentials {
  const isWithheld = !trusted && hostEnv[LEND] !== "1";
  const places = registries.map((registry) => PLACES[registry]);
  const files = new Map<string, string>();
  for (const [path, variable] of places.flatMap((each) => Object.entries(each.files))) {
    const named = variable && (hostEnv[variable] ?? hostEnv[variable.toLowerCase()]);
    const text = textOf(resolve(hostEnv.HOME ?? homedir(), named || path));
    if (text && !isWithheld) files.set(path, text);
  }
  const mentioned = [...[...files.values()].join("\n").matchAll(/\$\{(?:env\.)?(\w+)/g)].map(
    ([, name]) => name,
  );
  const isLent = (name: string, value: string): boolean => {
    const isSetting = [PROXY, ...places.map(({ variables }) => variables)].some((pattern) =>
      pattern.test(name),
    );
    if (isWithheld) return isSetting && (PLAIN_ADDRESSES.test(value) || /^no_proxy$/i.test(name));
    return isSetting || ([...credentials, ...mentioned].includes(name) && !/^(HOME|PATH)$/.test(name));
  };
  const lent = Object.entries(hostEnv).flatMap(([name, value]): [string, string][] =>
    value && isLent(name, value) ? [[name, value]] : [],
  );
  // A registry's address is given too. Installed files name it, so of such a value only the password is a secret.
  const isAskedFor = (name: string): boolean => [...credentials, ...mentioned].includes(name);
  const secrets = new Secrets([
    ...lent.flatMap(([name, value]) =>
      isAskedFor(name) && !value.includes("://")
        ? secretsIn({ [name]: value })
        : credentialsIn({ [name]: value }),
    ),
    ...[...files.values(), ...lent.map(([, value]) => value)].flatMap((text) =>
      [...text.matchAll(SECRET_VALUE)].map(([, inUrl, inFile]) => ({
        name: "",
        value: inUrl ?? inFile ?? "",
      })),
    ),
  ]);
  const text = authorityBundle(hostEnv);
  return {
    env: Object.fromEntries(lent),
    files,
    authorities: text ? { text, variables: AUTHORITIES } : undefined,
    secrets,
    isWithheld,
  };
}

function textOf(path: string): string {
  try {
    return statSync(path).isFile() ? readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}
