import { InputError } from "../../core/errors.ts";
import { SILENT } from "../../core/logger.ts";
import { resolveAgent } from "../../engine/config/agents.ts";
import { type Config, readConfig } from "../../engine/config/config.ts";
import type { RunOptions } from "../../engine/config/options.ts";
import { Models } from "../../engine/config/run-models.ts";
import type { Context } from "../../engine/context.ts";
import { ID_RULES } from "../../engine/plan/id-rule.ts";
import { Expander } from "../../engine/plan/variables.ts";
import { checkAgents } from "./agents.ts";
import { type DoctorFinding, findingFactory } from "./finding.ts";
import { checkKeys } from "./keys.ts";
import { checkDisk, checkSandboxes } from "./machine.ts";
import { checkModel, modelsToCall } from "./models.ts";

export interface DoctorOptions extends Pick<RunOptions, "config"> {
  /** The models to call, and whether to call those that the settings name too. */
  model?: string[];
  call?: boolean;
  effort?: string;
}

/** Checks this machine, the agents and every key that is set. It pays for a call only on request. */
export async function doctor({
  config: path,
  log,
  model: named = [],
  call,
  effort,
}: DoctorOptions & Pick<Context, "log">): Promise<DoctorFinding[]> {
  const config = readConfig(path, log);
  const models = new Models(config);
  const wanted = await modelsToCall(models, config, { named, call, effort });
  const own = config.agents.map(({ name }) => checkOwnAgent(name, config));
  return (
    await Promise.all([
      checkSandboxes(),
      checkDisk(),
      checkAgents(),
      ...own,
      checkKeys(models.providers),
      ...wanted.map((each) => checkModel(models, each)),
    ])
  ).flat();
}

async function checkOwnAgent(
  name: string,
  { agents: recipes, path: configPath }: Config,
): Promise<DoctorFinding> {
  const { ok, fault } = findingFactory("agent");
  const variables = new Expander(process.env);
  try {
    await resolveAgent(name, {
      recipes,
      configPath,
      variables,
      ids: ID_RULES[2],
      secrets: [],
      log: SILENT,
    });
    variables.assertAllSet();
    return ok(name, `${configPath} defines it`);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return fault(name, error.message, `$EDITOR ${configPath}`);
  }
}
