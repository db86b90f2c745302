import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PATHS } from "../../core/paths.ts";
import { inBackground } from "../../lib/os/background-cleanup.ts";
import { withScratch } from "../../lib/os/cache.ts";
import type { ProgramOptions } from "../../lib/os/programs.ts";
import { IDLE_COMMAND } from "../linux/backend.ts";
import { tool, withBash } from "../linux/toolbox.ts";
import { type ContainerSpec, type Deployment, limitFlags } from "./container.ts";
import { type Engine, mayInherit } from "./engine.ts";
import { platformFlags } from "./images.ts";

/** With two groups, the first process is closed to ptrace, so an agent cannot hide its code there. */
const GUARDED_IDLE = [
  ...IDLE_COMMAND.slice(0, -1),
  `trap '' CHLD; exec ${tool("setpriv", "--egid=1", "--keep-groups", "sleep", "infinity").join(" ")}`,
];

export interface Routing {
  /** The network that leads outside, if any phase is public and the engine has one. */
  outside: string | undefined;
  startsOpen: boolean;
}

/** Connects containers to a network and cuts them off again, as the phases change. */
export function routeSwitch(
  engine: Engine,
  { outside, startsOpen }: Routing,
  containers: string[],
): Deployment["route"] {
  if (!engine.facts.bridge) return null;
  let isOpen = startsOpen;
  return async (open) => {
    if (open === isOpen || !outside) return;
    const verb = open ? "connect" : "disconnect";
    for (const container of containers)
      await engine.run(`${verb} a container's network`, ["network", verb, outside, container]);
    isOpen = open;
  };
}

/**
 * Gives an image's entrypoint the task's variables, with no value on a command line. A file takes a value of one
 * line, and the client inherits any other.
 */
function withVariables(
  { env, isPlain }: ContainerSpec,
  use: (flags: string[], options: ProgramOptions) => Promise<unknown>,
): Promise<unknown> {
  // The first process of a plain container needs only to find `bash` and `sleep`.
  if (isPlain) return use(env.PATH ? ["--env", `PATH=${env.PATH}`] : [], {});
  const variables = Object.entries(env);
  const isLine = ([, value]: [string, string]): boolean => !/[\r\n]/.test(value) && value.length < 16_000;
  const inherited = variables.filter((each) => !isLine(each) && mayInherit(each[0]));
  return withScratch(async (folder) => {
    const file = join(folder, "env");
    writeFileSync(
      file,
      variables
        .filter(isLine)
        .map((pair) => `${pair.join("=")}\n`)
        .join(""),
      { mode: 0o600 },
    );
    const flags = ["--env-file", file, ...inherited.flatMap(([name]) => ["--env", name])];
    return use(flags, { env: { ...process.env, ...Object.fromEntries(inherited) } });
  });
}

/** One container and no network of its own, so that any number of trials fit the engine's address pools. */
export async function deploySingle(
  engine: Engine,
  spec: ContainerSpec,
  routing: Routing,
): Promise<Deployment> {
  const name = engine.newName();
  const close = (): Promise<void> => engine.removeContainers([name]);
  const flags = [
    "--name",
    name,
    ...platformFlags(spec.image.platform),
    "--network",
    routing.outside ?? "none",
    "--volume",
    PATHS.logs,
    ...Object.entries(spec.volumes).flatMap(([place, volume]) => ["--volume", `${volume}:${place}:ro`]),
    ...spec.tmpfs.flatMap((place) => ["--tmpfs", `${place}:exec`]),
    ...(spec.workdir ? ["--workdir", spec.workdir] : []),
    ...(spec.gpus ? ["--gpus", String(spec.gpus)] : []),
    ...limitFlags(spec),
    ...(spec.isPlain
      ? ["--user", "0:0", "--no-healthcheck", spec.image.name, ...withBash(GUARDED_IDLE)]
      : [spec.image.name, ...IDLE_COMMAND]),
  ];
  try {
    if (routing.outside && !routing.startsOpen) {
      // A container that starts with `none` can never join a network.
      await withVariables(spec, (env, options) =>
        engine.run("create the task's container", ["create", ...env, ...flags], options),
      );
      await engine.run("cut the container's network", ["network", "disconnect", routing.outside, name]);
      await engine.run("start the task's container", ["start", name]);
    } else {
      await withVariables(spec, (env, options) =>
        engine.run("start the task's container", ["run", "--detach", ...env, ...flags], options),
      );
    }
  } catch (error) {
    await close();
    throw error;
  }
  return {
    main: name,
    sidecars: new Map(),
    route: routeSwitch(engine, routing, [name]),
    close: () => inBackground(close()),
  };
}
