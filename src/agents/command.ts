import { dirname } from "node:path";
import type { Agent, Turn, TurnReport } from "../core/agent.ts";
import { gatewayEnv } from "../core/model.ts";
import { PATHS } from "../core/paths.ts";
import type { AgentFiles } from "../core/sandbox.ts";
import type { Env } from "../core/task.ts";
import { shellQuote } from "../lib/os/programs.ts";
import { Tail } from "../lib/streams.ts";
import type { Release } from "./release.ts";

const LONGEST_MESSAGE = 2 ** 20;

/** What a command brings into the sandbox: a folder, or a package. */
export type Program = AgentFiles | Release;

export interface Invocation {
  script: string;
  env: Env;
}

/** A shell command that reads the instruction on standard input. Its standard output is its final message. */
export function commandAgent(name: string, script: string, program?: Program): Agent {
  const release = program && ("install" in program ? program : inFolder(program));
  return {
    name,
    usesModel: "optional",
    fingerprint: `${script}\n${program && "digest" in program ? program.digest : (program?.version ?? "")}`,
    install: release?.install,
    work(turn) {
      const { guidance } = turn;
      const instruction = guidance ? `${guidance}\n\n${turn.instruction}` : turn.instruction;
      const invocation = invocationOf(turn, script, program);
      return runForMessage({ ...turn, instruction }, invocation.script, invocation.env);
    },
  };
}

/** The command with the turn's flags and variables, and with its program on PATH. */
export function invocationOf(turn: Turn, script: string, program: Program | undefined): Invocation {
  const folders =
    program && "install" in program
      ? [`${PATHS.agentFiles}/node_modules/.bin`, dirname(turn.node.at(-1) ?? "")]
      : [PATHS.agentFiles];
  const line = [script.trimEnd(), ...turn.flags.map(shellQuote)].join(" ");
  return { script: program ? `PATH=$PATH:${folders.join(":")}; ${line}` : line, env: turnEnv(turn) };
}

function inFolder(files: AgentFiles): Pick<Agent, "install"> {
  return { install: async () => ({ version: files.digest.slice(0, 12), files }) };
}

export async function runForMessage(
  turn: Pick<Turn, "run" | "instruction">,
  script: string,
  env: Env = {},
): Promise<TurnReport> {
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
