import { writeFile } from "node:fs/promises";
import { isAbsolute, join, relative } from "node:path";
import { PATHS } from "../../core/paths.ts";
import type { Compose, Environment } from "../../core/task.ts";
import { withScratch } from "../../lib/os/cache.ts";
import { openFolder } from "../../lib/os/folders.ts";
import { run, runUnchecked } from "../../lib/os/programs.ts";
import { IDLE_COMMAND } from "../linux/backend.ts";
import type { Engine } from "./engine.ts";
import type { Image, Images } from "./images.ts";

export interface Mount {
  type: string;
  source?: string;
  target: string;
  read_only?: boolean;
}

export interface Service {
  image: string;
  platform?: string;
  build?: { context: string; dockerfile?: string; target?: string; args?: Record<string, string> };
  volumes?: Mount[];
  environment?: Record<string, string>;
  networks?: Record<string, unknown>;
  network_mode?: string;
  [key: string]: unknown;
}

/** A Compose file as `compose config` normalises it. */
export interface ComposeModel {
  services: Record<string, Service> & { main: Service };
  networks?: Record<string, Record<string, unknown>>;
  volumes?: Record<string, Record<string, unknown>>;
}

/** Harbor's variables for the log folders. The host side of each becomes a volume of the trial's own. */
const LOG_FOLDERS = {
  VERIFIER_LOGS: PATHS.verifierLogs,
  AGENT_LOGS: PATHS.agentLogs,
  ARTIFACTS: PATHS.artifacts,
};
const STAND_IN = "/holdout-volume/";

/** The command that runs Compose, as a plugin or by itself. */
export async function findCompose({ program }: Engine): Promise<string[] | undefined> {
  for (const command of [[program, "compose"], ["docker-compose"]]) {
    const { code, stdout } = await runUnchecked([...command, "version", "--short"]);
    if (code === 0 && !/^v?1\./.test(stdout.toString())) return command;
  }
  return undefined;
}

/** The task's Compose file over Harbor's `main`, with every image ready and nothing that two trials would share. */
export async function readCompose(
  command: string[],
  images: Images,
  environment: Environment,
  compose: Compose,
  hostEnv: NodeJS.ProcessEnv,
): Promise<ComposeModel> {
  const { system, resources, buildTimeoutSec } = environment;
  const namesOwnImage = system.kind === "machine" && compose.definesMain;
  const image = namesOwnImage ? "holdout-main" : (await images.prepare(environment)).name;
  const logVariables = Object.entries(LOG_FOLDERS).flatMap(([name, path]) => [
    [`HOST_${name}_PATH`, STAND_IN + name.toLowerCase()],
    [`ENV_${name}_PATH`, path],
  ]);
  const env = {
    ...hostEnv,
    ...environment.env,
    ...Object.fromEntries(logVariables),
    CONTEXT_DIR: compose.folder.path,
    MAIN_IMAGE_NAME: image,
    PREBUILT_IMAGE_NAME: image,
    CPUS: String(resources.cpus ?? 0),
    MEMORY: `${resources.memoryMb ?? 0}M`,
  };
  const file = join(compose.folder.path, compose.file);
  const model: ComposeModel = await withScratch(async (folder) => {
    const base = join(folder, "base.json");
    await writeFile(base, JSON.stringify({ services: { main: { image, command: IDLE_COMMAND } } }));
    const project = [
      "--project-name",
      "holdout",
      "--project-directory",
      compose.folder.path,
      "--file",
      base,
      "--file",
      file,
    ];
    return JSON.parse(
      await run(`read ${file}`, [...command, ...project, "config", "--format", "json"], { env }),
    );
  });

  for (const each of [...Object.values(model.networks ?? {}), ...Object.values(model.volumes ?? {})])
    if (!each.external) delete each.name;
  for (const service of Object.values(model.services)) {
    const { name, platform } = await imageOf(service, images, compose, buildTimeoutSec);
    Object.assign(service, { image: name, platform });
    for (const key of ["build", "ports", "container_name", "pull_policy"]) delete service[key];
    service.volumes = service.volumes?.map((mount) => withLogVolume(mount, model));
  }
  return model;
}

/** Holdout builds, not Compose, so that images are cached by content like any other. */
async function imageOf(
  { image, build, platform }: Service,
  images: Images,
  { folder }: Compose,
  timeoutSec: number,
): Promise<Image> {
  if (!build) return images.pull(image, timeoutSec, platform);
  const { context, dockerfile = "Dockerfile", target, args = {} } = build;
  const flags = [
    ...(dockerfile === "Dockerfile"
      ? []
      : ["--file", isAbsolute(dockerfile) ? relative(context, dockerfile) : dockerfile]),
    ...(target ? ["--target", target] : []),
    ...Object.entries(args).flatMap(([name, value]) => ["--build-arg", `${name}=${value}`]),
  ];
  return images.build({
    label: context,
    context: await openFolder(context, { mendScripts: folder.mendScripts }),
    flags,
    platform,
    timeoutSec,
  });
}

function withLogVolume(mount: Mount, model: ComposeModel): Mount {
  if (!mount.source?.startsWith(STAND_IN)) return mount;
  const source = mount.source.slice(STAND_IN.length);
  model.volumes = { ...model.volumes, [source]: {} };
  return { type: "volume", source, target: mount.target };
}

/** The mounts that `main` needs so that it shares the log folders that sidecars mount. */
export function sharedLogMounts({ volumes = {} }: ComposeModel): Mount[] {
  return Object.entries(LOG_FOLDERS)
    .map(([name, target]) => ({ type: "volume", source: name.toLowerCase(), target }))
    .filter(({ source }) => source in volumes);
}
