import type { Duplex, Readable } from "node:stream";
import type { Bytes, ListedFile, Upload } from "./files.ts";
import type { Logger } from "./logger.ts";
import type { Env, Environment, EnvironmentUse, Network } from "./task.ts";

export interface Command {
  /** Run by `bash -c`, or by `sh -c` in a sidecar, in the working directory. */
  script: string;
  user?: string;
  env?: Env;
  stdin?: string;
  /** In place of `stdin`: input that is written while the command runs. Each chunk is a whole line, as a string. */
  stdinStream?: Readable;
  /** At the limit, the command and every process that it started are killed. */
  timeoutSec?: number | null;
  /** Returns the seconds so far that do not count towards the limit. */
  pausedSeconds?(): number;
  /** Kills as the limit does, and then rejects with the signal's reason. */
  signal?: AbortSignal;
  onStdout?(chunk: Buffer): void;
  onStderr?(chunk: Buffer): void;
}

export type Exit = { kind: "exited"; code: number } | { kind: "timeout" };

/** The exit status of a command that was killed. */
export const KILLED = 137;

export interface FileContent {
  path: string;
  content: Bytes;
}

/** Runs commands and moves files. Paths are absolute and resolve inside the sandbox, never on the host. */
export interface Shell {
  /** Resolves when the command ends. What it left in the background lives on. */
  run(command: Command): Promise<Exit>;
  /** The paths and everything below them, parents first. Missing paths are left out. */
  list(paths: string[]): Promise<ListedFile[]>;
  /** The regular files among the paths. Consume each before asking for the next. */
  read(paths: string[]): AsyncIterable<FileContent>;
  /** With `owner`, the files become that user's, or else the image's own user's, whatever they say. */
  write(files: Upload[], owner?: { user?: string }): Promise<void>;
  remove(paths: string[]): Promise<void>;
}

export interface Changes {
  files: ListedFile[];
  replaced: string[];
  deleted: string[];
}

export interface Listener {
  port: number;
  close(): void;
}

/** The sandbox's files, network and processes, but with `PRIVATE_PATHS` that its other processes cannot reach. */
export interface PrivateView extends Shell {
  /** Also ends every process that was started through the view. */
  close(): Promise<void>;
}

export interface RunningProcess {
  pid: number;
  parent: number;
}

export type Suspension = Record<"suspend" | "resume", string[]>;

export interface Sandbox extends Shell {
  readonly workdir: string;
  /** The command that starts Node, whatever the image. Needs `StartOptions.withNode`. */
  readonly node: string[];
  /** What differs from the base. It may be called while a command runs. Throws if that is over the storage limit. */
  changes(): Promise<Changes>;
  /** Applies a network policy. With `watch`, requested hosts are recorded even if none is allowed. */
  setNetwork(network: Network, watch?: boolean): Promise<void>;
  /** Gives this policy to the commands that start until the next `setNetwork`. Running processes keep theirs. */
  lendNetwork(network: Network): Promise<void>;
  /** The hosts that the policy has refused since the last call. */
  takeBlockedHosts(): string[];
  /** Opens a port on the sandbox's loopback whose connections reach `accept`, whatever the network policy. */
  listen(accept: (connection: Duplex) => void): Promise<Listener>;
  /** The processes that are running in it, apart from Holdout's own. */
  processes(): Promise<RunningProcess[]>;
  /** The files that those processes hold open. */
  openFiles(): Promise<string[]>;
  /** Host commands that pause and continue all of the sandbox's processes. Absent if that cannot be done. */
  readonly suspension?: Suspension;
  /** After an operation has failed, says how the sandbox's own processes broke it, if that is known. */
  selfInflictedFault(): Promise<string | null>;
  /** Whether something else has filled its disk since the last call. */
  takeDiskWasFull(): boolean;
  /** Ends every process that commands left behind, by means that they cannot resist. The files stay. */
  forceKillAll(): Promise<void>;
  /** Needs `StartOptions.privatePaths`. It is private only from processes that are already there. */
  openPrivateView(): Promise<PrivateView>;
  sidecar(service: string): Shell;
  /** It never fails and never hangs, so that it hides no outcome. A later run removes what it cannot. */
  close(): Promise<void>;
}

export interface Platform {
  os: "linux" | "darwin";
  arch: "x64" | "arm64";
  libc: "glibc" | "musl";
}

/** A host folder that is mounted read-only at `PATHS.agentFiles`. */
export interface AgentFiles {
  path: string;
  /** Changes whenever the content does. */
  digest: string;
}

export interface StartOptions {
  /** Every policy that `setNetwork` will be given. */
  networks: Network[];
  privatePaths: boolean;
  agentFiles?: AgentFiles;
  withNode?: boolean;
}

/** An environment that is built and ready to start any number of times. */
export interface Base {
  readonly digest: string;
  platform(): Promise<Platform>;
  start(options: StartOptions): Promise<Sandbox>;
}

export interface Preflight {
  /** What this sandbox cannot do for the task, each with its fix. */
  refusals: string[];
  /** What it runs without enforcing. */
  warnings: string[];
}

/** What a kind of sandbox can do. Other code asks for these, and never for its name. */
export interface Capabilities {
  /** Whether the agent is kept from this machine's files, and so from the tests. */
  isolated: boolean;
  /** Whether a task with no image runs on this machine's own system. If not, it runs on a default image. */
  hostSystem: boolean;
  /** Whether it is a container engine, which runs images, sidecars and GPUs by itself. */
  containerEngine: boolean;
}

export interface ProviderOptions {
  /** Host paths that no sandbox may see, even below a folder that it does see. */
  hidden: string[];
  /** The host's variables as a task may read them, with real model keys already replaced. */
  hostEnv: NodeJS.ProcessEnv;
  log: Logger;
}

/** A kind of sandbox, as `--sandbox` names it. */
export interface SandboxDefinition {
  readonly name: string;
  readonly capabilities: Capabilities;
  /** The systems that it runs on. Any, when absent. */
  readonly platforms?: readonly NodeJS.Platform[];
  /** Throws `SandboxUnavailable` if it does not work on this machine. */
  open(options: ProviderOptions): Promise<SandboxBackend>;
}

export interface Capacity {
  cpus: number;
  memoryMb: number;
}

/** A kind of sandbox that has been opened. */
export interface SandboxBackend {
  /** The CPUs and memory that its sandboxes share, if they differ from this machine's. */
  readonly capacity?: Capacity;
  preflight(use: EnvironmentUse): Promise<Preflight>;
  /** Builds once per content, however many trials ask. */
  prepare(environment: Environment): Promise<Base>;
}

export interface SandboxProvider extends SandboxBackend, Pick<SandboxDefinition, "name" | "capabilities"> {}

/** For an answer in text, and for a plan that is only read. */
export const NO_SANDBOX: SandboxProvider = {
  name: "none",
  capabilities: { isolated: true, hostSystem: false, containerEngine: false },
  preflight: async () => ({ refusals: [], warnings: [] }),
  prepare: () => Promise.reject(new Error("This trial was planned with no sandbox.")),
};
