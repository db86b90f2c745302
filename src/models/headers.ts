import type { ProviderSettings } from "../core/model.ts";
import type { Secret } from "../lib/secrets/rules.ts";
import type { Provider } from "./catalog.ts";

const VARIABLE = /\$\{([A-Za-z_]\w*)\}/g;
const SECRET_NAME = /auth|key|token|secret|password|cookie/i;

/** What is wrong with a header, if anything. It never quotes the value, which may be a key. */
export function headerProblem(name: string, value: string): string | null {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) return 'must be named as a header is, such as "x-team".';
  if (/^(content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i.test(name))
    return "is set by the gateway itself. Leave it out.";
  return /^[\t -~]*$/.test(value) ? null : "must be one line of ASCII.";
}

/** The variables that a provider's headers name. */
export function variablesIn(settings: ProviderSettings | undefined): string[] {
  return Object.values(settings?.headers ?? {}).flatMap((value) =>
    [...value.matchAll(VARIABLE)].flatMap(([, name]) => name ?? []),
  );
}

/** The headers that the user adds to a provider's calls, or what the user must mend first. */
export function extraHeaders(
  name: string,
  listed: Provider | undefined,
  settings: ProviderSettings | undefined,
  env: NodeJS.ProcessEnv,
): Record<string, string> | string {
  const unset = variablesIn(settings).find((variable) => !env[variable]?.trim());
  if (unset) return `${unset} is not set, and the headers of [providers.${name}] need it. Export it.`;
  const headers: Record<string, string> = {};
  for (const { place, header, value } of givenHeaders(listed, settings, env)) {
    if (!header) return `${place} must hold one "Name: value" on each line.`;
    const problem = headerProblem(header, value);
    if (problem) return `A header in ${place} ${problem}`;
    headers[header.toLowerCase()] = value;
  }
  return headers;
}

/** The values of the headers that are named as credentials are. Other headers hold such things as a team's name. */
export function headerSecrets(
  listed: Provider | undefined,
  settings: ProviderSettings | undefined,
  env: NodeJS.ProcessEnv,
): Secret[] {
  return givenHeaders(listed, settings, env)
    .filter(({ header, value }) => value && SECRET_NAME.test(header))
    .map(({ header, value }) => ({ name: header, value: value.replace(/^(Bearer|Basic) +/i, "") }));
}

/** In rising order of precedence. */
function givenHeaders(
  listed: Provider | undefined,
  settings: ProviderSettings | undefined,
  env: NodeJS.ProcessEnv,
): { place: string; header: string; value: string }[] {
  const read = (variable = ""): string => env[variable]?.trim() ?? "";
  const single = Object.entries(listed?.headerVariables ?? {})
    .map(([header, place]) => ({ place, header, value: read(place) }))
    .filter(({ value }) => value);
  const place = listed?.customHeaders ?? "";
  const lines = read(place)
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => {
      const [, header = "", value = ""] = /^\s*([^:]*?)\s*:(.*)$/s.exec(line) ?? [];
      return { place, header, value: value.trim() };
    });
  const own = Object.entries(settings?.headers ?? {}).map(([header, value]) => ({
    place: "holdout.toml",
    header,
    value: value.replace(VARIABLE, (_whole, variable) => read(variable)),
  }));
  return [...single, ...lines, ...own];
}
