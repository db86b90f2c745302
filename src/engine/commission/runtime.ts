import type { CaseRun } from "../../core/commission.ts";
import { InfrastructureError } from "../../core/errors.ts";
import { gatewayEnv, modelLabel, PLACEHOLDER_KEY } from "../../core/model.ts";
import type { Spender } from "../../core/records.ts";
import type { Command, Exit, Sandbox } from "../../core/sandbox.ts";
import type { Env, Step } from "../../core/task.ts";
import { expectsModel, type GatewayConnection, runWithGateway, withModel } from "../trial/model-access.ts";
import type { Trial } from "../trial/trial.ts";
import { openSearchBroker } from "./search-broker.ts";

export interface RuntimeUse {
  calls: number;
  tokens: number;
  searches: number;
}

type RuntimeOptions = Pick<CaseRun, "model" | "efforts" | "budget" | "routes"> & {
  by: Spender;
  offline?: boolean;
};

/**
 * Runs a command that can reach the runtime model and web search. `overrun` names the budget that it exceeded. A
 * provider's failure is not the delivery's, and is thrown.
 */
export async function runWithServices(
  trial: Trial,
  step: Step,
  sandbox: Sandbox,
  { by, model, efforts, budget, routes, offline }: RuntimeOptions,
  command: Command,
): Promise<{ exit: Exit; use: RuntimeUse; overrun: string | null }> {
  const broker = openSearchBroker(trial.search, budget.searches);
  const listener = budget.searches > 0 ? await sandbox.listen(broker.accept) : undefined;
  const envOf = (connection: GatewayConnection | null): Env => {
    const urls = connection?.urls;
    const addresses = Object.entries(routes).map(([name, route]) => [name, `${urls?.responses}${route}`]);
    return {
      ...command.env,
      ...(urls && { ...gatewayEnv(urls), ...Object.fromEntries(addresses) }),
      ...(model && { HOLDOUT_MODEL: model.name, GATEWAY_API_KEY: PLACEHOLDER_KEY }),
      ...(listener && { SEARCH_URL: broker.url(listener.port), SERPER_TOKEN: PLACEHOLDER_KEY }),
    };
  };
  const isCaller = model !== null || expectsModel(command.env ?? {});
  const caps = { calls: budget.calls, tokens: budget.tokens };
  const pinned = model && { fixed: true, effort: efforts?.[modelLabel(model)] };
  const user = { by, sandbox: isCaller ? sandbox : null, model, ...pinned, offline, caps };
  try {
    const { value, fault, capped } = await withModel(trial, step, user, async (connection) => ({
      exit: await runWithGateway(sandbox, { ...command, env: envOf(connection) }, connection, trial.signal),
      calls: connection?.calls ?? [],
    }));
    const tokens = value.calls.reduce(
      (sum, call) => sum + (call.tokens?.input ?? 0) + (call.tokens?.output ?? 0),
      0,
    );
    const { searches, stop } = broker.account();
    // The last call can cross the limit, since its size is known only afterwards.
    const crossed = tokens > (budget.tokens ?? tokens) ? `It used over ${budget.tokens} tokens.` : null;
    const overrun = capped ?? (stop?.kind === "cap" ? stop.message : crossed);
    const failure = fault ?? stop?.message;
    if (failure && !overrun) throw new InfrastructureError("ADAPTER_ERROR", failure);
    return { exit: value.exit, use: { calls: value.calls.length, tokens, searches }, overrun };
  } finally {
    broker.close();
    listener?.close();
  }
}
