import type { Gateway } from "../core/model.ts";
import { Secrets } from "../lib/secrets/secrets.ts";
import type { Budget } from "./budget.ts";
import { Caller, type GatewayState } from "./caller.ts";
import { Histories } from "./history.ts";
import { spentMessage } from "./limits.ts";
import { Prices } from "./prices.ts";
import type { Providers } from "./providers.ts";
import { openSession } from "./session.ts";
import { transport } from "./transport.ts";

export interface GatewayOptions {
  prices?: Prices;
  budget?: Budget;
  /** How long a rate limit or a transient fault is waited out. */
  waitSec?: number;
  /** The most times that a call is tried again within that time. */
  retries?: number;
  /** How long a provider may say nothing before its call is tried again. */
  silenceSec?: number;
}

export function createGateway(providers: Providers, options: GatewayOptions = {}): Gateway {
  const { prices = new Prices(), budget, waitSec = 600, retries, silenceSec } = options;
  const secrets = new Secrets(providers.realKeys());
  const shared: GatewayState = {
    providers,
    secrets,
    prices,
    budget,
    send: transport(providers.env, silenceSec),
    policy: { waitSec, retries },
    histories: new Histories(),
    stopReason: null,
  };
  return {
    open: (sessionOptions) => openSession(new Caller(shared, sessionOptions)),
    stopReason: () => shared.stopReason ?? (budget?.isSpent ? spentMessage(budget) : null),
  };
}
