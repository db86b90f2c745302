import type { Agent, Turn, TurnReport } from "../core/agent.ts";
import { gatewayEnv } from "../core/model.ts";
import { PATHS } from "../core/paths.ts";
import type { AgentFiles } from "../core/sandbox.ts";
import { Tail } from "../core/streams.ts";
import type { Env } from "../core/task.ts";

const LONGEST_MESSAGE = 2 ** 20;

/** A shell command that reads the instruction on standard input. Its standard output is its final message. */
export function commandAgent(name: string, script: string, files?: AgentFiles): Agent {
  return {
    name,
    usesModel: "optional",
    fingerprint: `${script}\n${files?.digest ?? ""}`,
    ...(files && { install: async () => ({ version: files.digest.slice(0, 12), files }) }),
    work: (turn) =>
      runForMessage(turn, files ? `PATH=$PATH:${PATHS.agentFiles}; ${script}` : script, turnEnv(turn)),
  };
}

export async function runForMessage(turn: Turn, script: string, env: Env = {}): Promise<TurnReport> {
  const stdout = new Tail(LONGEST_MESSAGE);
  await turn.run({ script, env, stdin: turn.instruction, onStdout: stdout.push });
  return { message: stdout.text().trim() };
}

function turnEnv({ model, effort, mcpServers, skillsDir }: Turn): Env {
  return {
    ...(model && gatewayEnv(model.urls)),
    ...(model?.name && { HOLDOUT_MODEL: model.name }),
    ...(effort && { HOLDOUT_EFFORT: effort }),
    ...(mcpServers.length > 0 && { HOLDOUT_MCP_SERVERS: JSON.stringify(mcpServers) }),
    ...(skillsDir && { HOLDOUT_SKILLS_DIR: skillsDir }),
  };
}
