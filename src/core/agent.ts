import type { Upload } from "./files.ts";
import type { Wire, WireUrls } from "./model.ts";
import type { AgentFiles, Command, Exit, Platform } from "./sandbox.ts";
import type { ImportedDelivery } from "./submission.ts";
import type { Env, McpServer } from "./task.ts";

export interface ModelAccess {
  /** `null` leaves the choice of model to the agent. `provider` is then the vendor of the API protocol. */
  name: string | null;
  provider: string;
  /** The API protocol to use. Both the agent and the provider speak it. */
  wire: Wire;
  /**
   * The gateway's addresses as the agent reaches them: from its sandbox, or from this machine if it works `outside`.
   */
  urls: WireUrls;
  /** Whether the user's subscription pays, and no key. */
  bySubscription: boolean;
}

export interface ShellResult {
  exit: Exit;
  /** Standard output and error together. The middle of a very long one is cut. */
  output: string;
}

/** All that an agent is given. It holds no task, so it cannot hold an answer. */
export interface Turn {
  instruction: string;
  /** Whether the final message is all that counts. */
  textOnly: boolean;
  /** `null` where the agent runs without a model. */
  model: ModelAccess | null;
  effort: string | null;
  /** Whether to continue the previous conversation. */
  resume: boolean;
  /** Standing instructions, as an AGENTS.md holds them. */
  guidance: string | null;
  /** More arguments for the agent's program. */
  flags: string[];
  mcpServers: McpServer[];
  skillsDir: string | null;
  /** The command that starts Node in the sandbox, for an installation that `needsNode`. */
  node: string[];
  /** Aborts when the time is up or the model is lost. An agent then returns what it has. */
  signal: AbortSignal;
  /** Runs the agent's program in the sandbox as the step's user, on the step's clock. Its output is kept as the turn's logs. */
  run(command: Pick<Command, "script" | "env" | "stdin" | "stdinStream" | "onStdout">): Promise<Exit>;
  /** Runs one of the agent's shell commands in the same way. Its exit status is not the turn's. */
  shell(command: Pick<Command, "script" | "env" | "timeoutSec">): Promise<ShellResult>;
  /** Puts files in the sandbox, as the step's user. */
  write(files: Upload[]): Promise<void>;
  /** Adds to the turn's stderr.log. */
  log(chunk: Buffer): void;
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
  /** The agent's final message to the user. */
  message: string;
  actions?: Action[];
  /** For an agent that works `outside`: how it ended, if not well. */
  exitCode?: number;
}

export interface Installation {
  version: string;
  files?: AgentFiles;
  needsNode?: boolean;
}

export interface Agent {
  readonly name: string;
  /** For a `cmd:` or `acp:` agent: how `--agent` took it, which may hold a secret, and what trial ids take for its name. */
  readonly command?: { spec: string; nameInIds: string };
  /**
   * `always`: it calls a model, its own default if none is named. `named`: the same, but it has no default.
   * `optional`: only when one is named, and otherwise its spend is unknown. `never`: it spends nothing.
   */
  readonly usesModel: "always" | "named" | "optional" | "never";
  /** The model and the effort that it runs with, where the run names none. */
  readonly defaults?: { model?: string; effort?: string };
  /** The API protocols that it speaks. Any, when absent. */
  readonly wires?: readonly Wire[];
  /** The levels of effort that it takes. Any, when absent. */
  readonly efforts?: readonly string[];
  /** The variable of a subscription token that its vendor lets it use. */
  readonly subscription?: string;
  readonly canResume?: boolean;
  /** Whether it calls its model from this machine, and sends only commands into the sandbox. */
  readonly outside?: boolean;
  /** Whether it answers a task that is text only with no sandbox at all. */
  readonly answersText?: boolean;
  /** Whether the step's reference solution is placed at /solution for its turn. */
  readonly usesSolution?: boolean;
  /** Whatever else decides its behaviour. Results are not reused once it changes. */
  readonly fingerprint?: string;
  /**
   * For an agent that represents imported work: returns the agent for one task, with an empty `submission` if it has
   * no work for that task.
   */
  at?(task: string): Agent;
  /** If this is set, the agent takes no turn, and this is its delivery. */
  readonly submission?: ImportedDelivery;
  /** Why it cannot use this server, if it cannot. */
  refuses?(server: McpServer): string | null;
  install?(platform: Platform): Promise<Installation>;
  work(turn: Turn): Promise<TurnReport>;
  /** Its own way to review and fix what `work` has just done. It is given the same instruction. */
  review?(turn: Turn): Promise<TurnReport | null>;
}

/** A user's own agent as plain data: a known one with settings, or a command. Paths are on this machine. */
export interface AgentRecipe {
  name: string;
  /** As `--agent` takes it. */
  extends?: string;
  command?: string;
  /** For a command: `acp` if it speaks the Agent Client Protocol. Otherwise it reads its instruction on standard input. */
  protocol?: "acp";
  /** For a command: a folder, or an npm package that holds a program, to mount at /holdout-agent. */
  files?: string;
  npm?: string;
  wires?: Wire[];
  model?: string;
  effort?: string;
  /** Files whose text becomes its standing instructions. */
  instructions?: string[];
  /** A folder of skills. */
  skills?: string;
  mcpServers?: McpServer[];
  flags?: string[];
  env?: Env;
}
