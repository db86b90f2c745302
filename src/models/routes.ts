import type { IncomingHttpHeaders } from "node:http";
import type { Bytes } from "../core/files.ts";
import type { Wire, WireUrls } from "../core/model.ts";
import { parseJson } from "../lib/parse/json.ts";

const PREFIXES: WireUrls = {
  openai: "/openai/v1",
  responses: "/openai/v1",
  anthropic: "/anthropic",
  google: "/google",
};

/** A key gives access to a whole account, so a client may use only these routes. Only the first kind is billed. */
const ROUTES: Record<Wire, { billed: RegExp; free: RegExp }> = {
  openai: {
    billed: /^POST \/(chat\/completions|completions|embeddings)$/,
    free: /^GET \/models(\/[\w:-][\w.:-]*)?$/,
  },
  responses: { billed: /^POST \/responses(\/compact)?$/, free: /^POST \/responses\/input_tokens$/ },
  anthropic: {
    billed: /^POST \/v1\/messages$/,
    free: /^(GET \/v1\/models(\/[\w:-][\w.:-]*)?|POST \/v1\/messages\/count_tokens)$/,
  },
  google: {
    billed: /^POST \/v1(beta)?\/models\/[\w-][\w.-]*:(generateContent|streamGenerateContent)$/,
    free: /^(GET \/v1(beta)?\/models(\/[\w-][\w.-]*)?|POST \/v1(beta)?\/models\/[\w-][\w.-]*:countTokens)$/,
  },
};

const MODEL_IN_PATH = /(?<=\/models\/)[^:]+(?=:)/;

export function urlsBelow(root: string): WireUrls {
  return Object.fromEntries(
    Object.entries(PREFIXES).map(([wire, prefix]) => [wire, root + prefix]),
  ) as WireUrls;
}

export interface Answer<Body = Bytes> {
  status: number;
  headers: IncomingHttpHeaders;
  body: Body;
}

export interface Route {
  wire: Wire;
  method: string;
  /** With its query, below the wire's base URL. */
  path: string;
  isBilled: boolean;
}

/** The route of a request below `urlsBelow`'s root, if it is one that is passed on. */
export function routeOf(method: string, url: string): Route | undefined {
  const [address = "", query = ""] = url.split(/\?(.*)/s);
  // Google's clients may put their key, which is the placeholder, in the query.
  const kept = query.split("&").filter((pair) => pair && !pair.startsWith("key="));
  for (const [wire, prefix] of Object.entries(PREFIXES) as [Wire, string][]) {
    const path = address.slice(prefix.length);
    const isBilled = ROUTES[wire].billed.test(`${method} ${path}`);
    if (address.startsWith(prefix) && (isBilled || ROUTES[wire].free.test(`${method} ${path}`)))
      return { wire, method, isBilled, path: kept.length > 0 ? `${path}?${kept.join("&")}` : path };
  }
  return undefined;
}

export interface ModelRequest extends Route {
  body: Buffer;
  /** The model that it names. */
  name?: string;
  isStream: boolean;
  /** The gateway asks for a closing usage chunk that the client did not, and must keep it from the client. */
  hidesUsage: boolean;
}

interface Fields {
  model?: unknown;
  reasoning?: object;
  stream?: unknown;
  stream_options?: { include_usage?: boolean };
}

/** What goes upstream: what was received, unless the model is fixed or a streamed chat would report no usage. */
export function toRequest(route: Route, received: Buffer, fixedName?: string, effort?: string): ModelRequest {
  if (route.wire === "google") {
    const path = fixedName ? route.path.replace(MODEL_IN_PATH, () => fixedName) : route.path;
    const [name] = MODEL_IN_PATH.exec(path) ?? [];
    return { ...route, path, body: received, name, isStream: path.includes("alt=sse"), hidesUsage: false };
  }
  const fields = (parseJson(received.toString()) ?? {}) as Fields;
  const hidesUsage =
    route.wire === "openai" && fields.stream === true && !fields.stream_options?.include_usage;
  const changes = {
    ...(hidesUsage && { stream_options: { ...fields.stream_options, include_usage: true } }),
    ...(fixedName && route.method === "POST" && { model: fixedName }),
    ...(effort && route.isBilled && route.wire === "openai" && { reasoning_effort: effort }),
    ...(effort &&
      route.isBilled &&
      route.wire === "responses" && { reasoning: { ...fields.reasoning, effort } }),
  };
  const body =
    Object.keys(changes).length > 0 ? Buffer.from(JSON.stringify({ ...fields, ...changes })) : received;
  const name = fixedName ?? (typeof fields.model === "string" ? fields.model.slice(0, 200) : undefined);
  return { ...route, body, name, isStream: fields.stream === true, hidesUsage };
}
