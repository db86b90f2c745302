import type { Suspension } from "../../core/sandbox.ts";
import type { Env } from "../../core/task.ts";
import { type Child, start } from "../../lib/os/programs.ts";
import type { ContainerBackend, ExecHandle } from "../linux/backend.ts";
import { ExecServer, RESUME_EXEC_SERVER } from "../linux/exec-server.ts";
import { MOST_PROCESSES, SIGNAL_ALL } from "../linux/processes.ts";
import { tool } from "../linux/toolbox.ts";
import { splitVariables } from "../supervise.ts";
import type { Engine } from "./engine.ts";
import { containerFault } from "./faults.ts";
import { type Config, type Image, readConfig } from "./images.ts";

/** How the agent's container is to be run, by `docker run` or by Compose. */
export interface ContainerSpec {
  image: Image;
  workdir: string | undefined;
  env: Env;
  /** Read-only volumes, by where they are mounted. */
  volumes: Record<string, string>;
  tmpfs: readonly string[];
  /** Whether nothing of the image's runs in it unasked: it has no entrypoint, and no Compose file. */
  isPlain: boolean;
  user: string | undefined;
  cpus: number | undefined;
  memoryMb: number | undefined;
  processes: number | undefined;
  gpus: number | undefined;
}

/** Running containers, and the means to route and to remove them. */
export interface Deployment extends Pick<ContainerBackend, "route" | "close"> {
  main: string;
  /** Containers by service. */
  sidecars: Map<string, string>;
}

export function limitFlags({ cpus, memoryMb, processes }: ContainerSpec): string[] {
  return [
    ...(processes ? ["--pids-limit", String(processes)] : ["--ulimit", `nproc=${MOST_PROCESSES}`]),
    ...(cpus ? ["--cpus", String(cpus)] : []),
    ...(memoryMb ? ["--memory", `${memoryMb}m`, "--memory-swap", `${memoryMb}m`] : []),
  ];
}

/** The client takes the value of a variable that is only named from its own environment. */
function envFlags(env: Env): string[] {
  const { inherited, named } = splitVariables(env);
  return [...Object.keys(inherited), ...Object.entries(named).map((pair) => pair.join("="))].flatMap(
    (each) => ["--env", each],
  );
}

function execCommand(engine: Engine, container: string, argv: string[], env: Env): string[] {
  const flags = ["--interactive", "--user", "0:0", "--workdir", "/", ...envFlags(env)];
  return [engine.program, "exec", ...flags, container, ...argv];
}

export function execIn(engine: Engine, container: string, argv: string[], env: Env): Child {
  return start(execCommand(engine, container, argv, env), {
    env: { ...process.env, ...splitVariables(env).inherited },
  });
}

export interface Container {
  name: string;
  handle: ExecHandle;
  /** Writable mounts, whose changes the engine does not track. */
  volumes: string[];
  createdAt: Date;
  startedAt: Date;
}

/**
 * Restarts the container, and says whether it did. One that has died is not restarted, so that its trial ends with
 * that cause.
 */
async function restart(engine: Engine, name: string): Promise<boolean> {
  const { stdout } = await engine.attempt(["container", "inspect", "--format", "{{.State.Running}}", name]);
  const isRunning = String(stdout).trim() === "true";
  if (isRunning) await engine.attempt(["restart", "-t", "0", name], { timeoutSec: 120 });
  return isRunning;
}

export async function inspectContainer(
  engine: Engine,
  name: string,
  shell: ExecHandle["shell"],
): Promise<Container> {
  const json = await engine.run("inspect a container", ["container", "inspect", name]);
  const [{ Config, Mounts, Created, State }]: [
    {
      Created: string;
      State: { StartedAt: string };
      Config: Config;
      Mounts: { Type: string; Destination: string; RW: boolean }[];
    },
  ] = JSON.parse(json);
  const { env, workdir, user } = readConfig(Config);
  // Podman records the first process's home, which is not every user's.
  if (env.HOME === "/root") delete env.HOME;
  const forceKillAll = async (): Promise<void> => void (await restart(engine, name));
  return {
    name,
    createdAt: new Date(Created),
    startedAt: new Date(State.StartedAt),
    handle: {
      env,
      workdir,
      user,
      shell,
      forceKillAll,
      enter: (argv, variables) => execIn(engine, name, argv, variables),
    },
    volumes: Mounts.filter(({ Type, RW }) => Type === "volume" && RW).map(({ Destination }) => Destination),
  };
}

/** The agent's container. */
export interface Main extends Container {
  listen: ContainerBackend["listen"];
  suspension: Suspension;
  selfInflictedFault(): Promise<string | null>;
  release(): void;
}

/** The exec server's own memory would count against a limit as small as this. */
const LEAST_MEMORY_MB = 128;

const NODE_ENV: Env = { LD_PRELOAD: "", NODE_OPTIONS: "", OPENSSL_CONF: "/dev/null" };

export async function enterMain(engine: Engine, name: string, spec: ContainerSpec): Promise<Main> {
  const startExecServer = (): ExecServer =>
    new ExecServer((program) => execCommand(engine, name, tool("node", "--eval", program), NODE_ENV));
  const execServer = (spec.memoryMb ?? LEAST_MEMORY_MB) >= LEAST_MEMORY_MB ? startExecServer() : undefined;
  const release = (): void => execServer?.dismiss();
  const { handle, ...container } = await inspectContainer(engine, name, "bash").catch((error) => {
    release();
    throw error;
  });
  const listenApart: Main["listen"] = async (accept) => {
    const { listen, dismiss } = startExecServer();
    return { ...(await listen(accept)), close: dismiss };
  };
  const signalAll = (script: string): string[] =>
    execCommand(engine, name, tool("sh", "-c", script), { LD_PRELOAD: "" });
  let wasRestarted = false;
  return {
    ...container,
    listen: execServer?.listen ?? listenApart,
    release,
    suspension: {
      suspend: signalAll(`${SIGNAL_ALL.suspend}\n${RESUME_EXEC_SERVER}`),
      resume: signalAll(SIGNAL_ALL.resume),
    },
    selfInflictedFault: () => containerFault(engine, { name, isPlain: spec.isPlain, wasRestarted }),
    handle: {
      ...handle,
      env: { ...handle.env, ...spec.env },
      user: spec.isPlain ? spec.user : handle.user,
      enter: execServer?.enter ?? handle.enter,
      isIdle: async () => spec.isPlain && !wasRestarted && (execServer?.isAlone() ?? false),
      async forceKillAll() {
        // A restart runs the first process anew, from files that the agent could have replaced.
        release();
        wasRestarted = (await restart(engine, name)) || wasRestarted;
      },
    },
  };
}
