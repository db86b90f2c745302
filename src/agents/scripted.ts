import { join } from "node:path";
import type { Agent } from "../core/agent.ts";
import { PATHS } from "../core/paths.ts";
import { openFolder } from "../lib/os/folders.ts";
import { PACKAGE_ROOT, VERSION } from "../lib/os/package.ts";
import { runForMessage } from "./command.ts";

/** The demo's agents. They know its tasks only. */
export const SCRIPTED_AGENTS = ["scripted:careful", "scripted:hasty"];

export async function scriptedAgent(name: string): Promise<Agent> {
  const files = await openFolder(join(PACKAGE_ROOT, "examples/agents"));
  return {
    name,
    usesModel: "never",
    usesSolution: true,
    fingerprint: files.digest,
    install: async () => ({ version: VERSION, files }),
    work: (turn) =>
      runForMessage(turn, `node ${PATHS.agentFiles}/play.mjs ${name.split(":")[1]} ${PATHS.solution}`),
  };
}
