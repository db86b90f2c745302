import { oracle } from "../agents/oracle.ts";
import type { Benchmark } from "../core/benchmark.ts";
import { once } from "../core/memo.ts";
import { type Gateway, type ModelChoice, PLACEHOLDER_KEY } from "../core/model.ts";
import { Secrets } from "../core/secrets.ts";
import { SEARCH_KEY, serper } from "../models/search.ts";
import type { Services } from "../run/services.ts";
import { Sandboxes } from "../sandboxes/choose.ts";
import type { Models } from "./models.ts";

/** This machine's keys, and the values that the tasks and the user gave. */
export function secretsOf({ providers }: Models, given: string[]): Secrets {
  const values = [...providers.realKeys(), process.env[SEARCH_KEY] ?? "", ...given];
  return new Secrets(values.filter((value) => value !== PLACEHOLDER_KEY));
}

export interface ServiceTerms {
  models: Models;
  gateway: Gateway;
  judges: ModelChoice[];
  secrets: Secrets;
  benchmarks: readonly Benchmark[];
  hidden: string[];
}

export function servicesOf({ models, judges, hidden, ...rest }: ServiceTerms): Services {
  const host = once(async () => (await import("../sandboxes/host/provider.ts")).openHost());
  const bubblewrap = once(() => new Sandboxes({ hidden, hostEnv: {}, notify: () => {} }).open("bubblewrap"));
  return {
    ...rest,
    oracle,
    judges: models.judges(judges, rest.gateway),
    outside: { search: serper(process.env), host, bubblewrap },
  };
}
