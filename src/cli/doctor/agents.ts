import { AGENTS } from "../../agents/registry.ts";
import { isInstalled } from "../../agents/release.ts";
import { quietly } from "../../lib/quietly.ts";
import { type DoctorFinding, findingFactory, installCommand } from "./finding.ts";

const { ok, warning } = findingFactory("agent");

/** Whether each CLI is in the cache, or can be fetched. Nothing is installed. */
export function checkAgents(): Promise<DoctorFinding[]> {
  const checks = AGENTS.flatMap((offer) => ("cli" in offer ? offer.cli : [])).map(async (cli) => {
    const { name, tested } = cli;
    const missing = await cli.missingTool();
    if (missing) return warning(name, missing.message, installCommand(missing.packages));
    if (quietly(() => isInstalled(cli, tested))) return ok(name, `${tested} is installed`);
    return ok(name, `${tested} is installed when it is first used`);
  });
  return Promise.all(checks);
}
