import { isWithin } from "../../core/files.ts";
import { PATHS, PRIVATE_PATHS } from "../../core/paths.ts";
import type { Changes } from "../../core/sandbox.ts";
import type { Env } from "../../core/task.ts";
import { type Child, finish, start } from "../../machine/programs.ts";
import type { Enclosure, Entrance } from "../linux/enclosure.ts";
import { isPortable, LONGEST_PATH } from "../linux/listing.ts";
import { LinuxShell } from "../linux/shell.ts";
import { TOOLBOX, tool } from "../linux/toolbox.ts";
import type { Engine } from "./engine.ts";
import { type Config, readConfig } from "./images.ts";

/** How the agent's container is to be run, by `docker run` or by Compose. */
export interface ContainerSpec {
  image: string;
  workdir: string | undefined;
  env: Env;
  /** Read-only volumes, by where they are mounted. */
  volumes: Record<string, string>;
  tmpfs: readonly string[];
  cpus: number | undefined;
  memoryMb: number | undefined;
  gpus: number | undefined;
}

/** Running containers, and the means to route and to remove them. */
export interface Deployment extends Pick<Enclosure, "route" | "close"> {
  main: string;
  /** Containers by service. */
  sidecars: Map<string, string>;
}

export function limitFlags({ cpus, memoryMb }: ContainerSpec): string[] {
  return [
    ...(cpus ? ["--cpus", String(cpus)] : []),
    ...(memoryMb ? ["--memory", `${memoryMb}m`, "--memory-swap", `${memoryMb}m`] : []),
  ];
}

export function envFlags(env: Env): string[] {
  return Object.entries(env).flatMap(([name, value]) => ["--env", `${name}=${value}`]);
}

export function execIn(engine: Engine, container: string, argv: string[], env: Env): Child {
  return start([
    engine.program,
    "exec",
    "--interactive",
    "--user",
    "0:0",
    "--workdir",
    "/",
    ...envFlags(env),
    container,
    ...argv,
  ]);
}

export interface Container {
  name: string;
  entrance: Entrance;
  /** Writable mounts, whose changes the engine does not track. */
  volumes: string[];
}

export async function inspectContainer(
  engine: Engine,
  name: string,
  shell: Entrance["shell"],
): Promise<Container> {
  const json = await engine.run("inspect a container", ["container", "inspect", name]);
  const [{ Config, Mounts }]: [
    { Config: Config; Mounts: { Type: string; Destination: string; RW: boolean }[] },
  ] = JSON.parse(json);
  const { env, workdir, user } = readConfig(Config);
  // Podman records the first process's home, which is not every user's.
  if (env.HOME === "/root") delete env.HOME;
  const quell = async (): Promise<void> => {
    // One that has died stays dead, so that its trial ends with that cause.
    const { stdout } = await engine.attempt(["container", "inspect", "--format", "{{.State.Running}}", name]);
    if (String(stdout).trim() === "true")
      await engine.attempt(["restart", "-t", "0", name], { timeoutSec: 120 });
  };
  return {
    name,
    entrance: {
      env,
      workdir,
      user,
      shell,
      quell,
      enter: (argv, variables) => execIn(engine, name, argv, variables),
    },
    volumes: Mounts.filter(({ Type, RW }) => Type === "volume" && RW).map(({ Destination }) => Destination),
  };
}

export function startNodeIn({ entrance }: Container, program: string): Child {
  return entrance.enter(tool("node", "--eval", program), {
    LD_PRELOAD: "",
    NODE_OPTIONS: "",
    OPENSSL_CONF: "/dev/null",
  });
}

const NOT_THE_AGENTS = [
  TOOLBOX,
  PATHS.agentFiles,
  "/dev",
  "/proc",
  "/sys",
  "/etc/hosts",
  "/etc/hostname",
  "/etc/resolv.conf",
  "/run/.containerenv",
];

export async function containerChanges(
  engine: Engine,
  { name, entrance, volumes }: Container,
): Promise<Changes> {
  const diff = (): Promise<string> => engine.run("list the container's changes", ["diff", name]);
  // The engine gives up at a path beyond the kernel's limit. No snapshot could hold one anyway.
  const prune = tool("find", "/", "-xdev", "-path", `${"?".repeat(LONGEST_PATH)}?*`, "-delete");
  const report = await diff().catch(async () =>
    finish(entrance.enter(prune, { LC_ALL: "C" }), { timeoutSec: 600 }).then(diff),
  );
  const skipped = [...NOT_THE_AGENTS, ...PRIVATE_PATHS, ...volumes];
  const entries = report
    .replace(/\n$/, "")
    .split(/\n(?=[ACD] \/)/)
    .map((line) => ({ kind: line[0], path: line.slice(2) }))
    .filter(({ path }) => path && isPortable(path) && !skipped.some((folder) => isWithin(path, folder)))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
  const pathsOf = (kinds: string): string[] =>
    entries.filter(({ kind }) => kind && kinds.includes(kind)).map(({ path }) => path);
  const shell = new LinuxShell(entrance);
  const outermost = volumes.filter(
    (volume) => !volumes.some((other) => other !== volume && isWithin(volume, other)),
  );
  // Podman reports a folder that was removed and made anew as deleted.
  const [layer, mounted] = await Promise.all([shell.stat(pathsOf("ACD")), shell.list(outermost)]);
  return { files: [...layer, ...mounted], replaced: pathsOf("C"), deleted: pathsOf("D") };
}
