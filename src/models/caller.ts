import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import {
  type ModelCall,
  type ModelChoice,
  modelLabel,
  type SessionEnd,
  type SessionOptions,
  VENDORS,
} from "../core/model.ts";
import type { Secrets } from "../lib/secrets/secrets.ts";
import type { Budget } from "./budget.ts";
import { type Exchange, type ExchangeResult, reject } from "./exchange.ts";
import { keepOffline } from "./hosted-tools.ts";
import { SessionLimits } from "./limits.ts";
import { NO_TOKENS } from "./meter.ts";
import type { Prices } from "./prices.ts";
import type { Providers, Upstream } from "./providers.ts";
import { readRefusal } from "./refusals.ts";
import { exchangeWithRetries } from "./retries.ts";
import { type Route, toRequest } from "./routes.ts";
import { Waiting } from "./waiting.ts";

/** What the sessions of one gateway have in common. */
export interface GatewayState {
  providers: Providers;
  secrets: Secrets;
  prices: Prices;
  budget?: Budget;
  retries: number;
  /** The models that have answered a call. */
  answered: Set<string>;
  stopReason: string | null;
}

export interface Incoming {
  route: Route;
  headers: IncomingHttpHeaders;
  body: Buffer;
  signal: AbortSignal;
}

/** Only a client can ask again for a stream that broke, and some would do so for minutes. */
const MOST_BROKEN_IN_A_ROW = 3;

/** Makes one client's calls: admits each, passes it on, meters it, and notes whose fault it was if it failed. */
export class Caller {
  readonly waiting: Waiting;
  readonly #shared: GatewayState;
  readonly #options: SessionOptions;
  readonly #limits: SessionLimits;
  readonly #stopper = new AbortController();
  #stop: SessionEnd | null = null;
  /** The provider's faults since the model under test last answered. */
  #faults: string[] = [];
  #hasCalledNamed = false;

  readonly stopped: AbortSignal = this.#stopper.signal;

  constructor(shared: GatewayState, options: SessionOptions) {
    this.#shared = shared;
    this.#options = options;
    this.waiting = new Waiting(options.onWaiting);
    this.#limits = new SessionLimits(options.caps ?? {}, shared.budget);
  }

  outcome(): SessionEnd | null {
    const message = this.#faults.at(-1);
    return this.#stop ?? (message ? { kind: "fault", message } : null);
  }

  async call({ route, headers, body, signal }: Incoming, response: ServerResponse): Promise<void> {
    const { providers, secrets, retries, answered } = this.#shared;
    const { model: named, fixed, offline, subscription } = this.#options;
    if (this.#stop) return reject(response, 400, this.#stop.message);
    const isNamedHost = named && (fixed || providers.wiresOf(named.provider).includes(route.wire));
    const upstream = providers.upstream(
      isNamedHost ? named.provider : VENDORS[route.wire],
      route.wire,
      subscription,
    );
    if (typeof upstream === "string") return reject(response, 400, upstream);

    const allowed = offline ? keepOffline(body) : { body };
    if ("address" in allowed)
      return reject(
        response,
        400,
        `This task has no public network, so the provider may not fetch ${allowed.address}.`,
      );

    const request = toRequest(route, allowed.body, fixed ? named?.name : undefined);
    const model = { provider: upstream.provider, name: request.name ?? named?.name ?? "unknown" };
    const options: Exchange = { request, headers, upstream, secrets, signal };
    const pass = (): Promise<ExchangeResult> =>
      exchangeWithRetries(options, response, {
        retries,
        hasAnswered: answered.has(modelLabel(model)),
        waiting: this.waiting,
      });
    await this.waiting.duringCall(async () => {
      if (!route.isBilled) return void (await pass());
      const refusal = await this.#admit(model, signal);
      if (refusal) return reject(response, 400, refusal);
      await this.#settle(model, upstream, await pass());
    });
  }

  /** Why the call may not start, if it may not. */
  async #admit(model: ModelChoice, signal: AbortSignal): Promise<string | null> {
    const isSideCall = this.#isSideCall(model);
    const missing = this.#limits.needsPrices && (await this.#shared.prices.missingPrice(model));
    if (missing && !isSideCall) this.#end({ kind: "stop-run", message: missing });
    if (missing) return missing;
    const stop = await this.waiting.hold(this.#limits.admit(signal)).catch(() => undefined);
    if (stop) this.#end(stop);
    return stop === undefined ? "The client has left." : (stop?.message ?? null);
  }

  async #settle(model: ModelChoice, upstream: Upstream, ending: ExchangeResult): Promise<void> {
    if (!this.#isSideCall(model)) this.#recordFault(modelLabel(model), upstream, ending);
    const call = "meter" in ending ? await this.#meter(model, ending) : undefined;
    const stop = this.#limits.settle(call ?? (ending.kind === "abandoned" ? "abandoned" : "refused"));
    if (stop) this.#end(stop);
    if (call) this.#options.onCall(call);
  }

  async #meter(
    model: ModelChoice,
    { kind, meter }: Extract<ExchangeResult, { meter: unknown }>,
  ): Promise<ModelCall> {
    const isWhole = kind === "answered" && !meter.failed;
    const billed = meter.tokens() ?? (isWhole ? null : NO_TOKENS);
    return {
      model: modelLabel(model),
      tokens: billed && { input: billed.input, cached: billed.cached, output: billed.output },
      costUsd: billed && (await this.#shared.prices.costOf(model, billed)),
      ...(isWhole ? {} : { cut: true }),
    };
  }

  /** Trouble with a side call says nothing about the model under test. */
  #isSideCall(model: ModelChoice): boolean {
    const named = this.#options.model;
    if (!named) return false;
    const isNamed = modelLabel(named) === modelLabel(model);
    this.#hasCalledNamed ||= isNamed;
    return !isNamed && (this.#hasCalledNamed || named.provider !== model.provider);
  }

  #recordFault(label: string, { variable }: Upstream, ending: ExchangeResult): void {
    if (ending.kind === "abandoned" || (ending.kind === "cut" && !ending.fault)) return;
    const { answered } = this.#shared;
    if (ending.kind === "answered" || ending.kind === "cut") {
      const fault = ending.kind === "cut" ? ending.fault : ending.meter.fault;
      answered.add(label);
      this.#faults = fault ? [...this.#faults, `${label}: ${fault}`] : [];
      if (this.#faults.length >= MOST_BROKEN_IN_A_ROW) this.#end(this.outcome());
      return;
    }
    const refusal = ending.kind === "lost" ? { ...ending, kind: "transient" } : readRefusal(ending.answer);
    const message = `${label}: ${refusal.message}`;
    const isNamed = this.#options.model !== null && modelLabel(this.#options.model) === label;
    if (refusal.kind === "transient") this.#end({ kind: "fault", message });
    else if (refusal.kind === "limit")
      this.#end({
        kind: "stop-run",
        message: `A usage limit is reached (${message}). Wait for it to lift, or raise it.`,
      });
    else if (refusal.kind === "key")
      this.#end(
        { kind: "fault", message },
        `The key is refused (${message}). Fix ${variable ?? "its provider's key"}.`,
      );
    else if (refusal.kind === "access" && isNamed && !answered.has(label))
      this.#end(
        { kind: "fault", message },
        `The model is refused (${message}). Check its name, its address and the key's rights.`,
      );
    else if (refusal.kind === "access" && (isNamed || !refusal.message.startsWith("HTTP 404")))
      this.#faults.push(message);
    else this.#faults = [];
  }

  /** Ends the session. A spent budget, or a fault that every other trial would meet too, also stops the run. */
  #end(stop: SessionEnd | null, stopReason = stop?.kind === "stop-run" ? stop.message : null): void {
    this.#stop ??= stop;
    this.#shared.stopReason ??= stopReason;
    this.#stopper.abort();
  }
}
