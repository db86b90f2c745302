import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import {
  type ModelCall,
  type ModelChoice,
  modelLabel,
  type SessionAccount,
  type SessionEnd,
  type SessionOptions,
  VENDORS,
} from "../core/model.ts";
import type { Secrets } from "../lib/secrets/secrets.ts";
import { untilStopped } from "../lib/until-stopped.ts";
import type { Budget } from "./budget.ts";
import { controlCall } from "./control-call.ts";
import { type Exchange, forwardAnswer, reject } from "./exchange.ts";
import { Faults } from "./faults.ts";
import type { Histories } from "./history.ts";
import { screenRequest, searchesTheWeb } from "./hosted-tools.ts";
import { SessionLimits } from "./limits.ts";
import type { Meter } from "./meter.ts";
import type { Prices } from "./prices.ts";
import type { Providers } from "./providers.ts";
import { Backoff, type Ending, exchangeWithRetries, type RetryPolicy } from "./retries.ts";
import { type Route, toRequest } from "./routes.ts";
import type { Send } from "./transport.ts";
import { NO_USAGE, tokensOf } from "./usage.ts";
import { Waiting } from "./waiting.ts";

/** What the sessions of one gateway have in common. */
export interface GatewayState {
  providers: Providers;
  send: Send;
  secrets: Secrets;
  prices: Prices;
  budget?: Budget;
  policy: RetryPolicy;
  histories: Histories;
  stopReason: string | null;
}

export interface Incoming {
  route: Route;
  headers: IncomingHttpHeaders;
  body: Buffer;
  signal: AbortSignal;
}

/** A request that may go upstream. */
interface Call {
  model: ModelChoice;
  /** Trouble with a side call says nothing about the model under test. */
  isSide: boolean;
  exchange: Exchange;
}

const MOST_BLOCKED_TOOLS = 20;
const SIDE_WAIT_SEC = 60;
const UNBILLED_WAIT_SEC = 5;

/** Makes one client's calls: admits each, passes it on, meters it, and notes whose fault it was if it failed. */
export class Caller {
  readonly waiting: Waiting;
  readonly #shared: GatewayState;
  readonly #options: SessionOptions;
  readonly #limits: SessionLimits;
  readonly #faults = new Faults((stop, stopReason) => this.#end(stop, stopReason));
  readonly #backoffs = new Map<string, Backoff>();
  readonly #blockedTools = new Set<string>();
  readonly #stopper = new AbortController();
  #stop: SessionEnd | null = null;
  #finished: Promise<SessionEnd | null> | undefined;
  #hasCalledNamed = false;

  readonly stopped: AbortSignal = this.#stopper.signal;

  constructor(shared: GatewayState, options: SessionOptions) {
    this.#shared = shared;
    this.#options = options;
    this.waiting = new Waiting(options.onWaiting);
    this.#limits = new SessionLimits(options.caps ?? {}, shared.budget);
  }

  /** How the session ended, once it has no call left. */
  finish(): Promise<SessionEnd | null> {
    this.#finished ??= this.#faults.finish().then((fault) => this.#stop ?? fault);
    return this.#finished;
  }

  account(): SessionAccount {
    return { ...this.#faults.account(), blockedTools: [...this.#blockedTools] };
  }

  async call(incoming: Incoming, response: ServerResponse): Promise<void> {
    const call = this.#stop?.message ?? (await this.#prepare(incoming));
    if (typeof call === "string") return reject(response, 400, call);
    await this.waiting.duringCall(async () => {
      const { isBilled } = incoming.route;
      const refusal = isBilled && (await this.#admit(call));
      if (refusal) return reject(response, 400, refusal);
      const label = modelLabel(call.model);
      const backoff = this.#backoffOf(call);
      const ending = await exchangeWithRetries(call.exchange, response, {
        backoff,
        hasAnswered: () => this.#shared.histories.of(label).answeredAt !== undefined,
        waiting: this.waiting,
      });
      if (isBilled) await this.#settle(call, ending, backoff.since);
      if (ending.gaveUp) backoff.reset();
      if (ending.kind === "refused") forwardAnswer(ending.answer, response);
      if (ending.kind === "lost") reject(response, 502, ending.refusal.message);
    });
  }

  /** What goes upstream, or why nothing may. */
  async #prepare({ route, headers, body, signal }: Incoming): Promise<Call | string> {
    const { providers, send, secrets, prices, histories } = this.#shared;
    const { model: named, fixed, effort, scored, offline, subscription } = this.#options;
    const isNamedHost = named && (fixed || providers.wiresOf(named.provider).includes(route.wire));
    const provider = isNamedHost ? named.provider : VENDORS[route.wire];
    const upstream = providers.upstream(provider, route.wire, subscription);
    if (typeof upstream === "string") {
      // The plan has checked the named model's provider, so its sign-in has gone since.
      if (isNamedHost && providers.wiresOf(provider).includes(route.wire))
        this.#end({ kind: "fault", message: upstream }, upstream);
      return upstream;
    }

    const screened = screenRequest(route.wire, body, {
      offline,
      oneModel: Boolean(named && (scored || fixed)),
    });
    this.#noteBlocked(screened.blocked);
    if ("refusal" in screened) return screened.refusal;

    let request = toRequest(route, screened.body, fixed ? named?.name : undefined, effort);
    let model = { provider, name: request.name ?? named?.name ?? "unknown" };
    const isOther = !named || modelLabel(named) !== modelLabel(model);
    this.#hasCalledNamed ||= !isOther && route.isBilled;
    // An agent may know the named model by another name, so its first calls to the same provider are no side calls.
    const isSide = Boolean(named) && isOther && (this.#hasCalledNamed || !isNamedHost);
    if (isOther && offline && searchesTheWeb(model.name)) {
      this.#noteBlocked([model.name]);
      return `This task has no public network, and ${model.name} searches the web.`;
    }
    if (named && scored && isOther && route.isBilled && (await prices.isDearer(model, named))) {
      if (!isNamedHost)
        return `This trial scores ${modelLabel(named)}, so it may not call ${modelLabel(model)}.`;
      request = toRequest(route, screened.body, named.name);
      model = named;
    }
    const history = histories.of(modelLabel(model));
    const onSilenceEnded = (seconds: number): void => {
      history.longestSilenceSec = Math.max(history.longestSilenceSec, seconds);
    };
    return { model, isSide, exchange: { request, headers, upstream, send, secrets, signal, onSilenceEnded } };
  }

  #noteBlocked(tools: string[]): void {
    for (const tool of tools)
      if (this.#blockedTools.size < MOST_BLOCKED_TOOLS) this.#blockedTools.add(tool.slice(0, 200));
  }

  /** A client can do without a side call or a token count, so it is not held up for long. */
  #backoffOf({ model, isSide, exchange: { request } }: Call): Backoff {
    const { policy } = this.#shared;
    const mostIfBilled = isSide ? SIDE_WAIT_SEC : Number.POSITIVE_INFINITY;
    const most = request.isBilled ? mostIfBilled : UNBILLED_WAIT_SEC;
    const key = `${modelLabel(model)} ${most}`;
    const waitSec = Math.min(policy.waitSec, most);
    const backoff = this.#backoffs.get(key) ?? new Backoff({ ...policy, waitSec });
    this.#backoffs.set(key, backoff);
    return backoff;
  }

  /** Why the call may not start, if it may not. */
  async #admit({ model, isSide, exchange }: Call): Promise<string | null> {
    const missing = this.#limits.needsPrices && (await this.#shared.prices.missingPrice(model));
    if (missing && !isSide) this.#end({ kind: "stop-run", message: missing });
    if (missing) return missing;
    const admit = async (): Promise<SessionEnd | null> => {
      const { beforeCall } = this.#options;
      if (beforeCall) await untilStopped(beforeCall(), exchange.signal);
      return this.#limits.admit(exchange.signal);
    };
    const stop = await this.waiting.hold(admit()).catch(() => undefined);
    if (stop) this.#end(stop);
    return stop === undefined ? "The client has left." : (stop?.message ?? null);
  }

  async #settle({ model, isSide, exchange }: Call, ending: Ending, faultsSince: number): Promise<void> {
    const { model: named, fixed = false, onCall } = this.#options;
    const label = modelLabel(model);
    const control = async (): Promise<boolean> => {
      const meter = await controlCall(exchange);
      if (meter) onCall(await this.#meter(model, meter, true));
      return meter !== null;
    };
    if (!isSide) {
      const isNamed = named !== null && modelLabel(named) === label;
      const history = this.#shared.histories.of(label);
      const { variable } = exchange.upstream;
      await this.#faults.see(
        { label, history, isNamed, isUntrusted: fixed, variable, faultsSince, control },
        ending,
      );
    }
    const call =
      "meter" in ending ? await this.#meter(model, ending.meter, ending.kind === "answered") : undefined;
    const stop = this.#limits.settle(call ?? "refused");
    if (stop) this.#end(stop);
    if (call) onCall(call);
  }

  async #meter(model: ModelChoice, meter: Meter, isWhole: boolean): Promise<ModelCall> {
    const usage = meter.usage() ?? (isWhole ? null : NO_USAGE);
    const call = {
      model: modelLabel(model),
      tokens: usage && tokensOf(usage),
      ...(!isWhole && { cut: true as const }),
    };
    if (!usage) return { ...call, costUsd: null };
    const { usd, unpriced } = await this.#shared.prices.billFor(model, usage);
    if (unpriced.length === 0) return { ...call, costUsd: usd };
    return { ...call, costUsd: null, ...(usd > 0 && { knownUsd: usd, unpriced }) };
  }

  /** Ends the session. A spent budget, or a fault that every other trial would meet too, also stops the run. */
  #end(stop: SessionEnd, stopReason = stop.kind === "stop-run" ? stop.message : null): void {
    this.#stop ??= stop;
    this.#shared.stopReason ??= stopReason;
    this.#stopper.abort();
  }
}
