import type { Wire } from "../../core/model.ts";
import { Secrets } from "../../lib/secrets/secrets.ts";
import { gather } from "../../lib/streams.ts";
import { CATALOG } from "../../models/catalog.ts";
import type { Providers } from "../../models/providers.ts";
import { readRefusal } from "../../models/refusals.ts";
import { readLoss, transport } from "../../models/transport.ts";
import { type DoctorFinding, findingFactory } from "./finding.ts";

const { ok, warning, fault } = findingFactory("key");

const MODEL_LISTS: Record<Wire, string> = {
  openai: "/models",
  responses: "/models",
  anthropic: "/v1/models",
  google: "/v1beta/models",
};

const TIMEOUT_MS = 15_000;

/** Asks each provider that has a key or an address for its list of models, or about the key, which costs nothing. */
export async function checkKeys(providers: Providers): Promise<DoctorFinding[]> {
  const configured = providers.names().filter((name) => providers.isConfigured(name));
  if (configured.length === 0)
    return [
      warning(
        "keys",
        "none is set, so only echo and models on this machine can be used",
        "export ANTHROPIC_API_KEY=...",
      ),
    ];
  return Promise.all(configured.map((name) => checkKey(providers, name)));
}

async function checkKey(providers: Providers, name: string): Promise<DoctorFinding> {
  const wires = providers.wiresOf(name);
  // The list of models is on the route of Chat Completions.
  const wire = wires[0] === "responses" ? "openai" : (wires[0] ?? "openai");
  const upstream = providers.upstream(name, wire);
  const variables = providers.variablesOf(name);
  if (typeof upstream === "string") {
    if (wires.length === 0)
      return fault(
        name,
        "it has no address",
        `echo 'openai = "http://..."'  # below [providers.${name}] in holdout.toml`,
      );
    if (!wires.includes(wire)) return ok(name, "it lists no models, so its key is not tested");
    const token = providers.subscriptionOf(name);
    if (token)
      return ok(name, `${token} is set. Only its vendor's own agent may use it, so it is not tested`);
    const unset = /^[A-Z][A-Z\d]*_\w+/.exec(upstream)?.[0];
    return fault(name, upstream, unset && `export ${unset}=...`);
  }

  const { url, variable = variables[0] } = upstream;
  const { origin } = new URL(url);
  if (providers.isCloud(name))
    return ok(
      name,
      `it is set up for ${origin}. Test its credentials with "holdout doctor -m ${name}:MODEL"`,
    );
  const secrets = new Secrets(providers.realKeys());
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const reply = await transport(providers.env)({
      url: url + (CATALOG[name]?.keyPath ?? MODEL_LISTS[wire]),
      method: "GET",
      headers: {
        ...(wire === "anthropic" && { "anthropic-version": "2023-06-01" }),
        ...upstream.credentials,
      },
      body: Buffer.alloc(0),
      signal,
    });
    const body = secrets.mask(await gather(reply.body));
    if (reply.status < 300)
      return ok(name, upstream.variable ? `${origin} takes ${variable}` : `${origin} answers with no key`);
    const { kind, message } = readRefusal({ ...reply, body });
    if (kind === "key" || reply.status === 403)
      return variable
        ? fault(name, `${origin} refuses ${variable} (${message})`, `export ${variable}=...`)
        : fault(
            name,
            `${origin} refuses a call with no key (${message}). Check key_env and headers under [providers.${name}] in holdout.toml`,
          );
    if (reply.status === 404)
      return warning(name, `${origin} lists no models, so the key and the address are not tested`);
    return (reply.status >= 500 ? fault : warning)(name, message, `curl -i ${origin}`);
  } catch (error) {
    const cause = signal.aborted
      ? `${origin} did not answer within ${TIMEOUT_MS / 1000} s`
      : secrets.maskText(readLoss(url, error).message);
    return fault(name, cause, `curl -i ${origin}`);
  }
}
