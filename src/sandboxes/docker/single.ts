import { PATHS } from "../../core/paths.ts";
import { IDLE_COMMAND } from "../linux/enclosure.ts";
import { type ContainerSpec, type Deployment, envFlags, limitFlags } from "./container.ts";
import type { Engine } from "./engine.ts";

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

/** One container and no network of its own, so that any number of trials fit the engine's address pools. */
export async function deploySingle(
  engine: Engine,
  spec: ContainerSpec,
  routing: Routing,
): Promise<Deployment> {
  const name = engine.newName();
  const close = (): Promise<void> => engine.removeContainers([name]);
  const flags = [
    ...["--name", name, "--network", routing.outside ?? "none", "--volume", PATHS.logs],
    ...Object.entries(spec.volumes).flatMap(([place, volume]) => ["--volume", `${volume}:${place}:ro`]),
    ...spec.tmpfs.flatMap((place) => ["--tmpfs", place]),
    ...(spec.workdir ? ["--workdir", spec.workdir] : []),
    ...(spec.gpus ? ["--gpus", String(spec.gpus)] : []),
    ...limitFlags(spec),
    ...envFlags(spec.env),
    ...[spec.image, ...IDLE_COMMAND],
  ];
  try {
    if (routing.outside && !routing.startsOpen) {
      // A container that starts with `none` can never join a network.
      await engine.run("create the task's container", ["create", ...flags]);
      await engine.run("cut the container's network", ["network", "disconnect", routing.outside, name]);
      await engine.run("start the task's container", ["start", name]);
    } else {
      await engine.run("start the task's container", ["run", "--detach", ...flags]);
    }
  } catch (error) {
    await close();
    throw error;
  }
  return { main: name, sidecars: new Map(), route: routeSwitch(engine, routing, [name]), close };
}
