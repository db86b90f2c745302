import { randomBytes } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import {
  type Gateway,
  type GatewaySession,
  type ModelCall,
  type ModelChoice,
  modelLabel,
  type Price,
  type Wire,
} from "../core/model.ts";
import type { Secrets } from "../core/secrets.ts";
import { parseJson } from "../core/streams.ts";
import { type Ending, exchange, reject } from "./exchange.ts";
import { priceOf } from "./prices.ts";
import type { Providers } from "./providers.ts";

/** A key opens a whole account. Only these routes are lent to a sandbox, and only the first kind is billed. */
const ROUTES: Record<Wire, { billed: RegExp; free: RegExp }> = {
  openai: {
    billed: /^POST \/(responses(\/compact)?|chat\/completions|completions|embeddings)$/,
    free: /^(GET \/models(\/[\w:-][\w.:-]*)?|POST \/responses\/input_tokens)$/,
  },
  anthropic: {
    billed: /^POST \/v1\/messages$/,
    free: /^(GET \/v1\/models(\/[\w:-][\w.:-]*)?|POST \/v1\/messages\/count_tokens)$/,
  },
};

const LARGEST_REQUEST = 64 * 2 ** 20;

type Prices = Record<string, Price>;

interface Setting {
  providers: Providers;
  secrets: Secrets;
  prices: Prices;
}

export function createGateway(providers: Providers, secrets: Secrets, prices: Prices = {}): Gateway {
  return { open: (model, onCall) => new Session({ providers, secrets, prices }, model, onCall) };
}

class Session implements GatewaySession {
  readonly #providers: Providers;
  readonly #secrets: Secrets;
  readonly #prices: Prices;
  readonly #model: ModelChoice | null;
  readonly #onCall: (call: ModelCall) => void;
  /** Keeps other programs out where the port is on a shared loopback. */
  readonly #token = randomBytes(12).toString("hex");
  readonly #refusal = new AbortController();
  readonly #connections = new Set<Duplex>();
  readonly #inFlight = new Set<Promise<void>>();
  #fault: string | null = null;
  #calledNamed = false;
  #failure: unknown;

  readonly refused = this.#refusal.signal;

  readonly #server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    const served = this.#serve(request, response).catch((error) => {
      this.#failure ??= error;
      response.destroy();
    });
    this.#inFlight.add(served);
    served.then(() => this.#inFlight.delete(served));
  });

  constructor(
    { providers, secrets, prices }: Setting,
    model: ModelChoice | null,
    onCall: (call: ModelCall) => void,
  ) {
    this.#providers = providers;
    this.#secrets = secrets;
    this.#prices = prices;
    this.#model = model;
    this.#onCall = onCall;
  }

  readonly accept = (connection: Duplex): void => {
    this.#connections.add(connection);
    connection.on("close", () => this.#connections.delete(connection));
    this.#server.emit("connection", connection);
  };

  urls(port: number): Record<Wire, string> {
    const origin = `http://127.0.0.1:${port}/${this.#token}`;
    return { openai: `${origin}/openai/v1`, anthropic: `${origin}/anthropic` };
  }

  async close(): Promise<string | null> {
    for (const connection of this.#connections) connection.destroy();
    await Promise.all(this.#inFlight);
    if (this.#failure) throw this.#failure;
    return this.#fault;
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "", url = "", headers } = request;
    const [, token, prefix, route = "", query = ""] =
      /^\/(\w+)\/(openai\/v1|anthropic)(\/[^?]*)(\?.*)?$/.exec(url) ?? [];
    const wire: Wire = prefix === "anthropic" ? "anthropic" : "openai";
    const isBilled = ROUTES[wire].billed.test(`${method} ${route}`);
    if (token !== this.#token || !(isBilled || ROUTES[wire].free.test(`${method} ${route}`))) {
      return reject(response, 404, `${method} ${route || url} is not passed on. Only model calls are.`);
    }
    const upstream = this.#providers.upstream(wire);
    if (typeof upstream === "string") return reject(response, 400, upstream);
    const received = await readBody(request);
    if (!received) return reject(response, 413, "the request is over 64 MiB, or did not arrive whole.");

    const { body, name, hidesUsage } = inspect(received, route);
    const ending = await exchange(
      { wire, upstream, path: route + query, method, headers, body, hidesUsage, secrets: this.#secrets },
      response,
    );
    if (isBilled)
      await this.#settle(
        { provider: upstream.provider, name: name ?? this.#model?.name ?? "unknown" },
        ending,
      );
  }

  async #settle(model: ModelChoice, ending: Ending): Promise<void> {
    this.#noteFault(model, ending);
    if (ending.kind !== "answered" && ending.kind !== "cut") return;
    const nothingYet = { input: 0, cached: 0, output: 0, cacheWrite: 0, cacheWriteHour: 0 };
    const isWhole = ending.kind === "answered" && !ending.meter.failed;
    const billed = ending.meter.tokens() ?? (isWhole ? null : nothingYet);
    this.#onCall({
      model: modelLabel(model),
      tokens: billed && { input: billed.input, cached: billed.cached, output: billed.output },
      costUsd: billed && (await priceOf(model, billed, this.#prices)),
      ...(isWhole ? {} : { cut: true }),
    });
  }

  #noteFault(model: ModelChoice, ending: Ending): void {
    const isNamed = this.#model !== null && modelLabel(this.#model) === modelLabel(model);
    this.#calledNamed ||= isNamed;
    // Trouble with a side call says nothing about the model under test.
    const isSideCall =
      !isNamed && (this.#calledNamed || (this.#model !== null && this.#model.provider !== model.provider));
    const fault = faultOf(ending, isNamed);
    if (isSideCall || fault === undefined || this.refused.aborted) return;
    this.#fault = fault && `${modelLabel(model)}: ${fault}`;
    if (ending.kind === "refused" && ending.status === 401) this.#refusal.abort();
  }
}

/** The provider's fault; `null` if it did its part; `undefined` if this call does not tell. */
function faultOf(ending: Ending, userNamedModel: boolean): string | null | undefined {
  switch (ending.kind) {
    case "answered":
      return ending.meter.fault;
    case "cut":
      return ending.fault ?? undefined;
    case "unreachable":
      return ending.message;
    case "abandoned":
      return undefined;
    case "refused": {
      const { status, message } = ending;
      // Any other refusal, such as an overlong context, is of what the agent sent.
      const isProviders =
        status < 400 ||
        status >= 500 ||
        [401, 402, 403, 408, 429].includes(status) ||
        (status === 404 && userNamedModel);
      return isProviders || /credit balance/i.test(message) ? `HTTP ${status}: ${message}` : null;
    }
  }
}

/** Finds the model's name. A streamed chat reports no usage unless it is asked to, so the gateway asks. */
function inspect(body: Buffer, route: string): { body: Buffer; name?: string; hidesUsage: boolean } {
  const fields = (parseJson(body.toString()) ?? {}) as {
    model?: unknown;
    stream?: unknown;
    stream_options?: { include_usage?: boolean };
  };
  const name = typeof fields.model === "string" ? fields.model.slice(0, 200) : undefined;
  const hidesUsage =
    route.endsWith("/completions") && fields.stream === true && !fields.stream_options?.include_usage;
  if (!hidesUsage) return { body, name, hidesUsage };
  const asking = { ...fields, stream_options: { ...fields.stream_options, include_usage: true } };
  return { body: Buffer.from(JSON.stringify(asking)), name, hidesUsage };
}

function readBody(request: IncomingMessage): Promise<Buffer | null> {
  const chunks: Buffer[] = [];
  let size = 0;
  return new Promise((resolve) => {
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= LARGEST_REQUEST) chunks.push(chunk);
    });
    request.on("end", () => resolve(size <= LARGEST_REQUEST ? Buffer.concat(chunks) : null));
    request.on("error", () => resolve(null)).on("close", () => resolve(null));
  });
}
