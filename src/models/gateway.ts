import type { Gateway } from "../core/model.ts";
import { Secrets } from "../lib/secrets/secrets.ts";
import type { Budget } from "./budget.ts";
import { Caller, type GatewayState } from "./caller.ts";
import { spentMessage } from "./limits.ts";
import { Prices } from "./prices.ts";
import type { Providers } from "./providers.ts";
import { openSession } from "./session.ts";

export interface GatewayOptions {
  prices?: Prices;
  budget?: Budget;
  /** How often a call is tried again after a rate limit or a transient fault. */
  retries?: number;
}

export function createGateway(providers: Providers, options: GatewayOptions = {}): Gateway {
  const { prices = new Prices(), budget, retries = 6 } = options;
  const secrets = new Secrets(providers.realKeys());
  const shared: GatewayState = {
    providers,
    secrets,
    prices,
    budget,
    retries,
    answered: new Set(),
    stopReason: null,
  };
  return {
    open: (sessionOptions) => openSession(new Caller(shared, sessionOptions)),
    stopReason: () => shared.stopReason ?? (budget?.isSpent ? spentMessage(budget) : null),
  };
}
