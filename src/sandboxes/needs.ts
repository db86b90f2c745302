import type { Environment } from "../core/task.ts";

/** The parts of an environment that only Docker can give, by name. */
export function engineOnlyNeeds({ compose, resources }: Environment): string[] {
  const services = compose?.sidecars.length
    ? `Compose sidecars (${compose.sidecars.join(", ")})`
    : compose?.file;
  return [...(services ? [services] : []), ...(resources.gpus ? ["a GPU"] : [])];
}

/** What no sandbox can give. */
export function universalRefusals({ os, resources }: Environment): string[] {
  const advice = "Leave the task out with --exclude.";
  return [
    ...(os === "windows" ? [`it needs Windows, and every sandbox here is Linux. ${advice}`] : []),
    ...(resources.tpu ? [`it needs a TPU (${resources.tpu}), which no sandbox offers. ${advice}`] : []),
  ];
}

/** A warning for each limit that the environment sets and the sandbox does not enforce. */
export function unenforcedLimits(
  { resources }: Environment,
  enforces: { cpus: boolean; memory: boolean; storage: boolean },
  cores: number,
): string[] {
  const { cpus, memoryMb, storageMb } = resources;
  return [
    cpus && !enforces.cpus ? `the CPU limit (cpus = ${cpus}) is not enforced` : "",
    cpus && cpus > cores ? `cpus = ${cpus}, but only ${cores} are there` : "",
    memoryMb && !enforces.memory ? `the memory limit (memory_mb = ${memoryMb}) is not enforced` : "",
    storageMb && !enforces.storage ? `the storage limit (storage_mb = ${storageMb}) is not enforced` : "",
  ].filter(Boolean);
}

export const PROXY_ONLY = "the public network is reached only through an HTTP proxy";
