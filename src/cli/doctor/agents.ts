import { AGENTS } from "../../agents/registry.ts";
import { isInstalled } from "../../agents/release.ts";
import { quietly } from "../../lib/quietly.ts";
import { type Finding, finder, installCommand } from "./finding.ts";

const { ok, warning } = finder("agent");

/** Whether each CLI is in the cache, or can be fetched. Nothing is installed. */
export function checkAgents(): Promise<Finding[]> {
  const checks = AGENTS.flatMap((offer) => ("cli" in offer ? offer.cli : [])).map(async (cli) => {
    const { name, tested } = cli;
    const lack = await cli.lack();
    if (lack) return warning(name, lack.message, installCommand(lack.packages));
    if (quietly(() => isInstalled(cli, tested))) return ok(name, `${tested} is installed`);
    return ok(name, `${tested} is installed when it is first used`);
  });
  return Promise.all(checks);
}
