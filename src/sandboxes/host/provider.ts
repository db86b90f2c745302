import { readFileSync } from "node:fs";
import { mkdtemp, readdir, realpath, rm, symlink } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { SandboxUnavailable } from "../../core/errors.ts";
import { directory } from "../../core/files.ts";
import { DEFAULT_WORKDIR, PATHS } from "../../core/paths.ts";
import type { Preflight, SandboxBackend } from "../../core/sandbox.ts";
import { type Environment, type EnvironmentUse, networksOf } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { uploadsOf, writeUploads } from "../../lib/os/folders.ts";
import { hostPlatform } from "../../lib/os/platform.ts";
import { isAbandoned, ownedName } from "../../lib/os/process-owner.ts";
import { SYSTEM_PATH, which } from "../../lib/os/programs.ts";
import { quietly } from "../../lib/quietly.ts";
import { type BasicBackend, completeBackend } from "../define.ts";
import { type Cgroups, createCgroup, findCgroups } from "../linux/cgroups.ts";
import { processLimit } from "../linux/processes.ts";
import { isRoot } from "../linux/users.ts";
import { engineOnlyNeeds, unenforcedLimits } from "../needs.ts";
import { HostSandbox } from "./sandbox.ts";

export async function openHost(): Promise<SandboxBackend> {
  if (process.platform === "win32" || !which("bash", `${process.env.PATH}:${SYSTEM_PATH}`))
    throw new SandboxUnavailable("it needs bash. On Windows, run Holdout in WSL.");
  const abandoned = (await readdir(tmpdir())).filter(
    (name) => name.startsWith("holdout-") && isAbandoned(name),
  );
  await Promise.allSettled(
    abandoned.map((name) => rm(join(tmpdir(), name), { recursive: true, force: true })),
  );
  const cgroups = await findCgroups();
  return completeBackend({ preflight: review, prepare: (environment) => prepare(environment, cgroups) });
}

async function review(use: EnvironmentUse): Promise<Preflight> {
  const { environment, phases } = use;
  const needs = [
    ...engineOnlyNeeds(environment),
    ...(environment.system.kind === "machine" ? [] : ["its image"]),
    ...phases.filter(({ user }) => !isRoot(user)).map(({ user }) => `the user ${user}`),
  ];
  const restricted = networksOf(use).some(({ mode }) => mode !== "public");
  return {
    refusals: needs.map((need) => `the host cannot give it ${need}. Use --sandbox docker.`),
    warnings: [
      "there is no isolation: the agent runs as you, and can read the tests and change your files",
      ...(restricted ? ["the network policy is not enforced"] : []),
      ...unenforcedLimits(
        environment,
        { cpus: false, memory: false, storage: false },
        availableParallelism(),
      ),
    ],
  };
}

async function prepare(
  { files, layers = [], env, workdir = DEFAULT_WORKDIR }: Environment,
  cgroups: Cgroups,
): ReturnType<BasicBackend["prepare"]> {
  return {
    digest: digestOf(["host", files ?? null, workdir, ...layers]),
    platform: async () => hostPlatform(),
    async start({ agentFiles }) {
      // Not in the cache: this path is pasted into scripts, and a home folder may have a space in its name.
      const root = await realpath(await mkdtemp(join(tmpdir(), `holdout-${ownedName()}`)));
      const folders = [workdir, "/root", "/tmp", PATHS.logs].map((path) => directory(path));
      await writeUploads(root, [...folders, ...(files ? uploadsOf(files, workdir) : [])]);
      for (const layer of layers) await writeUploads(root, uploadsOf(layer, "/"));
      if (agentFiles) await symlink(agentFiles.path, join(root, PATHS.agentFiles));
      const limits = createCgroup(cgroups, {});
      const prefix = cgroups.parents.pids ? limits.join : processLimit(threadsOnMachine());
      return new HostSandbox({ root, workdir, env, limits: { ...limits, join: prefix } });
    },
  };
}

function threadsOnMachine(): number {
  return Number(/\/(\d+)/.exec(quietly(() => readFileSync("/proc/loadavg", "utf8")) ?? "")?.[1] ?? 0);
}
