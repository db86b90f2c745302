import { setTimeout as sleep } from "node:timers/promises";
import { PATHS } from "../../core/paths.ts";
import { type Finished, outputOf, runUnchecked } from "../../lib/os/programs.ts";
import { TOOLBOX } from "../linux/toolbox.ts";
import { type ComposeModel, type Mount, type Service, sharedLogMounts } from "./compose-model.ts";
import type { ContainerSpec, Deployment } from "./container.ts";
import type { Engine } from "./engine.ts";
import { routeSwitch } from "./single.ts";

export interface ComposeOptions {
  command: string[];
  model: ComposeModel;
  /** Whether each policy that the sandbox will have is public, the first being its baseline. */
  publics: boolean[];
  timeoutSec: number;
}

const OUT_OF_NETWORKS = /address pool|non-overlapping|fully subnetted/;

/** Projects of this process that hold networks, and so will free some. */
let projectsUp = 0;

export async function deployCompose(
  engine: Engine,
  spec: ContainerSpec,
  options: ComposeOptions,
): Promise<Deployment> {
  const project = engine.newName();
  const routable = engine.facts.bridge !== undefined;
  const alwaysOpen = routable && options.publics.every(Boolean);
  const outside = routable && !alwaysOpen && options.publics.some(Boolean) ? `${project}_outside` : undefined;
  const startsOpen = options.publics[0] === true;
  const model = projectOf(options.model, spec, project);
  if (!alwaysOpen) seal(model, startsOpen ? outside : undefined, engine.facts.podman);

  const remove = (): Promise<void> => engine.removeNamed((name) => name.startsWith(project));
  const up = async (): Promise<Finished> => {
    const created = outside ? await engine.attempt(["network", "create", outside]) : undefined;
    if (created && created.code !== 0) return created;
    const argv = [...options.command, "--project-name", project, "--file", "-", "up", "--detach"];
    return runUnchecked(argv, { stdin: JSON.stringify(model), timeoutSec: options.timeoutSec });
  };
  for (let idleTries = 0; ; ) {
    const result = await up();
    if (result.code === 0) break;
    await remove();
    idleTries = projectsUp > 0 ? 0 : idleTries + 1;
    if (!OUT_OF_NETWORKS.test(result.stderr) || idleTries > 10) outputOf(result, "start the task's services");
    await sleep(500 + Math.random() * 1500);
  }
  projectsUp++;

  const containers = new Map(
    Object.keys(model.services).map((service) => [service, `${project}-${service}`]),
  );
  const networked = Object.entries(model.services)
    .filter(([, service]) => !service.network_mode)
    .map(([name]) => `${project}-${name}`);
  containers.delete("main");
  return {
    main: `${project}-main`,
    sidecars: containers,
    route: routeSwitch(engine, { outside, startsOpen }, networked),
    close: () => remove().finally(() => projectsUp--),
  };
}

type Deploy = { resources?: { limits?: { pids?: unknown } } };

/** The model with this trial's names, mounts and limits. */
function projectOf(template: ComposeModel, spec: ContainerSpec, project: string): ComposeModel {
  const model = structuredClone(template);
  const supplied = Object.entries(spec.volumes).map(
    ([target, source]): Mount => ({ type: "volume", source, target, read_only: true }),
  );
  const own: Mount[] = [{ type: "volume", target: PATHS.logs }, ...sharedLogMounts(model), ...supplied];
  const { main } = model.services;
  const mounts = [
    ...(main.volumes ?? []),
    ...own,
    ...spec.tmpfs.map((target) => ({ type: "tmpfs", target })),
  ];
  main.volumes = [...new Map(mounts.map((mount) => [mount.target, mount])).values()];
  // Compose would read a dollar as the start of a variable.
  const literal = Object.entries(spec.env).map(([name, value]) => [name, value.split("$").join("$$")]);
  main.environment = { ...main.environment, ...Object.fromEntries(literal) };
  main.image = spec.image.name;
  main.platform = spec.image.platform;
  if (spec.workdir) main.working_dir = spec.workdir;
  limit(main, spec);

  for (const [name, service] of Object.entries(model.services)) {
    // Compose refuses a service whose two forms of this limit differ.
    const limits = (service.deploy as Deploy | undefined)?.resources?.limits;
    if (limits) limits.pids ??= service.pids_limit ?? spec.processes;
    service.pids_limit = limits?.pids ?? service.pids_limit ?? spec.processes;
    service.container_name = `${project}-${name}`;
    if (service !== main)
      service.volumes = [...(service.volumes ?? []), ...supplied.filter(({ target }) => target === TOOLBOX)];
  }
  const external = Object.values(spec.volumes).map((volume) => [volume, { external: true }]);
  return { ...model, volumes: { ...model.volumes, ...Object.fromEntries(external) } };
}

function limit(main: Service, { cpus, memoryMb, gpus }: ContainerSpec): void {
  if (!cpus && !memoryMb && !gpus) return;
  delete main.deploy;
  if (cpus) main.cpus = cpus;
  if (memoryMb) Object.assign(main, { mem_limit: `${memoryMb}m`, memswap_limit: `${memoryMb}m` });
  if (gpus)
    main.deploy = { resources: { reservations: { devices: [{ count: gpus, capabilities: ["gpu"] }] } } };
}

/** Leaves the services a way to each other only, and to `outside` if it is given. */
function seal(model: ComposeModel, outside: string | undefined, podman: boolean): void {
  // Without an address on the bridge, the host's own services are out of reach too.
  const noHost = podman ? {} : { driver_opts: { "com.docker.network.bridge.inhibit_ipv4": "true" } };
  for (const network of Object.values(model.networks ?? {}))
    Object.assign(network, { internal: true, ...noHost });
  for (const [name, service] of Object.entries(model.services)) {
    if (service.network_mode && !/^(none$|service:)/.test(service.network_mode)) {
      throw new Error(
        `The service ${name} has network_mode: ${service.network_mode}, on which no network policy can be kept. Remove that line.`,
      );
    }
    if (outside && !service.network_mode) service.networks = { ...service.networks, [outside]: null };
  }
  if (outside) model.networks = { ...model.networks, [outside]: { external: true } };
}
