import type { Wire } from "../../core/model.ts";
import { createGateway } from "../../models/gateway.ts";
import type { Providers } from "../../models/providers.ts";
import { readRefusal } from "../../models/refusals.ts";
import { type DoctorFinding, findingFactory } from "./finding.ts";

const { ok, warning, fault } = findingFactory("key");

const MODEL_LISTS: Record<Wire, string> = {
  openai: "/models",
  responses: "/models",
  anthropic: "/v1/models",
  google: "/v1beta/models",
};

const TIMEOUT_MS = 15_000;

/** Asks each provider that has a key or an address for its list of models, which costs nothing. */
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
    return fault(name, upstream, `export ${variables.find((variable) => upstream.startsWith(variable))}=...`);
  }

  const { url, variable = variables[0] } = upstream;
  const { origin } = new URL(url);
  const session = createGateway(providers, { retries: 0 }).open({
    model: { provider: name, name: "" },
    onCall: () => {},
  });
  try {
    const request = {
      headers: { "anthropic-version": "2023-06-01" },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    };
    const reply = await fetch((await session.hostUrls())[wire] + MODEL_LISTS[wire], request);
    if (reply.ok)
      return ok(name, upstream.variable ? `${origin} takes ${variable}` : `${origin} answers with no key`);
    const { kind, message } = readRefusal({
      status: reply.status,
      headers: {},
      body: Buffer.from(await reply.arrayBuffer()),
    });
    if (kind === "key" || reply.status === 403)
      return fault(name, `${origin} refuses ${variable} (${message})`, `export ${variable}=...`);
    if (reply.status === 404)
      return warning(name, `${origin} lists no models, so the key and the address are not tested`);
    return (reply.status >= 500 ? fault : warning)(
      name,
      message.replace("HTTP 502: Holdout's gateway: ", ""),
      `curl -i ${origin}`,
    );
  } catch {
    return fault(name, `${origin} did not answer within ${TIMEOUT_MS / 1000} s`, `curl -i ${origin}`);
  } finally {
    await session.close();
  }
}
