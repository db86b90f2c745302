import { InputError, messageOf } from "../../core/errors.ts";
import { type ModelCall, type ModelChoice, modelLabel } from "../../core/model.ts";
import type { Config } from "../../engine/config/config.ts";
import type { Models } from "../../engine/config/run-models.ts";
import { languageModel, OPTION_KEYS } from "../../models/client.ts";
import { EFFORTS, effortOptions, levelFor } from "../../models/efforts.ts";
import { createGateway } from "../../models/gateway.ts";
import { type DoctorFinding, findingFactory } from "./finding.ts";

const { ok, warning, fault } = findingFactory("model");

const TIMEOUT_SEC = 120;

interface ModelToCall {
  model: ModelChoice;
  effort?: string;
}

/** Those that the user named, and with `call` those of the settings' agents and prices. */
export async function modelsToCall(
  models: Models,
  { agents, prices }: Config,
  { named, call, effort }: { named: string[]; call?: boolean; effort?: string },
): Promise<ModelToCall[]> {
  if (effort && !EFFORTS.includes(effort))
    throw new InputError(`--effort ${effort}: there is no such level. Choose ${EFFORTS.join(", ")}.`);
  const wanted: ModelToCall[] = (await models.parse(named, "--model")).map((model) => ({ model, effort }));
  const configured = [...agents, ...Object.keys(prices).map((model) => ({ model, effort: undefined }))];
  for (const { model, effort: own } of call ? configured : [])
    if (model) wanted.push({ model: models.providers.parse(model, "The model"), effort: effort ?? own });
  if (wanted.length === 0 && (call || effort))
    throw new InputError("There is no model to call. Name one, as in -m openai:gpt-5.5.");
  return [...new Map(wanted.map((each) => [`${modelLabel(each.model)} ${each.effort}`, each])).values()];
}

/** Makes one call as an agent would: through the gateway, with a tool and the effort. */
export async function checkModel(models: Models, { model, effort }: ModelToCall): Promise<DoctorFinding> {
  const name = modelLabel(model) + (effort ? ` (${effort})` : "");
  const [wire = "openai"] = models.providers.wiresOf(model.provider);
  const upstream = models.providers.upstream(model.provider, wire);
  if (typeof upstream === "string") return fault(name, upstream);

  const { generateText, InvalidArgumentError, jsonSchema, tool } = await import("ai");
  const calls: ModelCall[] = [];
  const gateway = createGateway(models.providers, { prices: models.prices, retries: 0 });
  const session = gateway.open({ model, onCall: (call) => calls.push(call) });
  const timeout = AbortSignal.timeout(TIMEOUT_SEC * 1000);
  const inputSchema = jsonSchema({ type: "object", properties: { text: { type: "string" } } });
  const [reply] = await Promise.allSettled([
    generateText({
      model: await languageModel(model.name, wire, await session.hostUrls()),
      prompt: "Reply with OK.",
      tools: { note: tool({ description: "Keeps a note.", inputSchema }) },
      providerOptions: {
        [OPTION_KEYS[wire]]: effort ? effortOptions(levelFor(effort, model.name, wire), wire) : {},
      },
      maxRetries: 0,
      abortSignal: timeout,
    }),
  ]);
  const stop = await session.close();
  if (reply.status === "rejected") {
    if (timeout.aborted) return fault(name, `it did not answer within ${TIMEOUT_SEC} s`);
    if (InvalidArgumentError.isInstance(reply.reason))
      return fault(name, `the ${wire} wire has no such effort`);
    const complaint = gateway.stopReason() ?? stop?.message ?? messageOf(reply.reason);
    return fault(name, complaint.replace(`${modelLabel(model)}: `, ""));
  }
  const { tokens, costUsd } = calls[0] ?? {};
  if (!tokens) return warning(name, "it answers but reports no usage, so no budget can be kept on it");
  const answer = `it answers on the ${wire} wire: ${tokens.input} tokens in, ${tokens.output} out`;
  return typeof costUsd === "number"
    ? ok(name, `${answer}, $${Number(costUsd.toPrecision(2))}`)
    : warning(name, `${answer}. Its price is unknown, so no budget can be kept on it`);
}
