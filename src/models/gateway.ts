import type { Gateway } from "../core/model.ts";
import { Secrets } from "../lib/secrets/secrets.ts";
import type { Budget } from "./budget.ts";
import { Caller, type Shared } from "./caller.ts";
import { spentMessage } from "./limits.ts";
import { Prices } from "./prices.ts";
import type { Providers } from "./providers.ts";
import { openSession } from "./session.ts";

export interface GatewayOptions {
  prices?: Prices;
  budget?: Budget;
  /** How often a call is tried again after a rate limit or a passing fault. */
  retries?: number;
}

export function createGateway(providers: Providers, options: GatewayOptions = {}): Gateway {
  const { prices = new Prices(), budget, retries = 6 } = options;
  const secrets = new Secrets(providers.realKeys());
  const shared: Shared = {
    providers,
    secrets,
    prices,
    budget,
    retries,
    answered: new Set(),
    haltReason: null,
  };
  return {
    open: (terms) => openSession(new Caller(shared, terms)),
    haltReason: () => shared.haltReason ?? (budget?.isSpent ? spentMessage(budget) : null),
  };
}
