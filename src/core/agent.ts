import type { Wire } from "./model.ts";
import type { AgentFiles, Command, Exit, Platform } from "./sandbox.ts";
import type { McpServer } from "./task.ts";

export interface ModelAccess {
  /** `null` leaves the choice to the agent. */
  name: string | null;
  urls: Record<Wire, string>;
}

/** All that an agent is given. It holds no task, so it cannot hold an answer. */
export interface Turn {
  instruction: string;
  /** `null` where the agent runs without a model. */
  model: ModelAccess | null;
  effort: string | null;
  /** Whether to go on with the previous step's conversation. */
  resume: boolean;
  mcpServers: McpServer[];
  skillsDir: string | null;
  /** Runs in the sandbox as the step's user, on the step's clock. The output is also kept as the turn's logs. */
  run(command: Pick<Command, "script" | "env" | "stdin" | "onStdout">): Promise<Exit>;
}

export interface ToolUse {
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  output?: string;
  exitCode?: number;
}

/** One reply of the agent's model, with what its tools answered. */
export interface Action {
  timestamp: string;
  text: string;
  reasoning?: string;
  tools: ToolUse[];
}

export interface TurnReport {
  /** The agent's last words to the user. */
  message: string;
  actions?: Action[];
}

export interface Installation {
  version: string;
  files?: AgentFiles;
}

export interface Agent {
  readonly name: string;
  /**
   * `always`: it calls a model, its own default if none is named. `optional`: only when one is named, and
   * otherwise its spend is unknown. `never`: it spends nothing.
   */
  readonly usesModel: "always" | "optional" | "never";
  /** The wires that it speaks. Any, when absent. */
  readonly wires?: readonly Wire[];
  /** The levels of effort that it takes. Any, when absent. */
  readonly efforts?: readonly string[];
  readonly canResume?: boolean;
  /** Whether the step's reference solution is placed at /solution for its turn. */
  readonly usesSolution?: boolean;
  /** Whatever else decides its behaviour. Results are not reused once it changes. */
  readonly fingerprint?: string;
  /** Why it cannot use this server, if it cannot. */
  refuses?(server: McpServer): string | null;
  install?(platform: Platform): Promise<Installation>;
  work(turn: Turn): Promise<TurnReport>;
}
