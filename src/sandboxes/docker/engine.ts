import { existsSync } from "node:fs";
import { totalmem } from "node:os";
import { SandboxUnavailable } from "../../core/errors.ts";
import type { Platform } from "../../core/sandbox.ts";
import { architectureOf } from "../../lib/os/platform.ts";
import { isAbandoned, MACHINE, ownedName } from "../../lib/os/process-owner.ts";
import { type Finished, type ProgramOptions, run, runUnchecked, which } from "../../lib/os/programs.ts";
import { parseJson } from "../../lib/parse/json.ts";

export interface EngineFacts {
  podman: boolean;
  arch: Platform["arch"];
  cores: number;
  memoryMb: number;
  limitsCpus: boolean;
  limitsMemory: boolean;
  limitsProcesses: boolean;
  hasGpus: boolean;
  /** The network that leads outside, if the engine has one. */
  bridge: string | undefined;
  /** Where it keeps containers' files, if this machine has such a folder. */
  dataFolder: string | undefined;
}

const PREFIX = `holdout-${MACHINE}-`;

/** Docker or Podman, through its command line. */
export class Engine {
  readonly program: string;
  readonly facts: EngineFacts;

  constructor(program: string, facts: EngineFacts) {
    this.program = program;
    this.facts = facts;
  }

  run(doing: string, args: string[], options?: ProgramOptions): Promise<string> {
    return run(doing, [this.program, ...args], options);
  }

  attempt(args: string[], options?: ProgramOptions): Promise<Finished> {
    return runUnchecked([this.program, ...args], options);
  }

  /** A name that identifies this process, so that `removeAbandoned` can tell when it is abandoned. */
  newName(): string {
    return `holdout-${ownedName()}`;
  }

  /** Uses a container that is created, and not started. */
  async withContainer<Value>(args: string[], use: (name: string) => Promise<Value>): Promise<Value> {
    const name = this.newName();
    await this.run("create a container", ["create", "--name", name, "--network", "none", ...args]);
    try {
      return await use(name);
    } finally {
      await this.removeContainers([name]);
    }
  }

  async removeContainers(names: string[]): Promise<void> {
    const atOnce = this.facts.podman ? ["--time", "0"] : [];
    await this.attempt(["rm", "--force", "--volumes", ...atOnce, ...names], { timeoutSec: 120 });
  }

  /** Removes the containers, networks and volumes of this machine whose names pass the test. */
  async removeNamed(test: (name: string) => boolean): Promise<void> {
    const named = async (args: string[], field: string): Promise<string[]> => {
      const { stdout } = await this.attempt(
        [...args, "--filter", `name=${PREFIX}`, "--format", `{{.${field}}}`],
        { timeoutSec: 60 },
      );
      return stdout
        .toString()
        .split("\n")
        .filter((name) => name.startsWith(PREFIX) && test(name));
    };
    const [containers, networks, volumes] = await Promise.all([
      named(["ps", "--all"], "Names"),
      named(["network", "ls"], "Name"),
      named(["volume", "ls"], "Name"),
    ]);
    // Newest first: a helper that shares a container's namespaces must go before it.
    if (containers.length > 0) await this.removeContainers(containers);
    if (networks.length > 0) await this.attempt(["network", "rm", ...networks], { timeoutSec: 60 });
    if (volumes.length > 0) await this.attempt(["volume", "rm", ...volumes], { timeoutSec: 60 });
  }

  /** Removes what dead runs left behind. */
  removeAbandoned(): Promise<void> {
    return this.removeNamed(isAbandoned);
  }
}

/** The first of Docker and Podman whose engine answers. `HOLDOUT_DOCKER` names the one to use. */
export async function findEngine(): Promise<Engine> {
  const wanted = process.env.HOLDOUT_DOCKER;
  const programs = wanted ? [wanted] : ["docker", "podman"].filter((program) => which(program));
  if (programs.length === 0)
    throw new SandboxUnavailable("neither docker nor podman is on PATH. Install Docker or Podman.");
  const reasons: string[] = [];
  for (const program of programs) {
    const { code, stdout, stderr } = await runUnchecked([program, "info", "--format", "{{json .}}"], {
      timeoutSec: 20,
    });
    const info = parseJson(stdout.toString()) as Info | undefined;
    if (code === 0 && (info?.NCPU || info?.host)) return new Engine(program, await factsOf(program, info));
    reasons.push(`${program} has no engine (${info?.ServerErrors?.[0] ?? stderr.split("\n")[0]})`);
  }
  throw new SandboxUnavailable(`${reasons.join("; ")}. Start it, or point DOCKER_HOST at one.`);
}

/** Docker's fields, and Podman's `host`. */
interface Info {
  ServerErrors?: string[];
  Architecture?: string;
  NCPU?: number;
  MemTotal?: number;
  CpuCfsQuota?: boolean;
  PidsLimit?: boolean;
  MemoryLimit?: boolean;
  DockerRootDir?: string;
  store?: { graphRoot?: string };
  Runtimes?: Record<string, unknown>;
  host?: { arch: string; cpus: number; memTotal: number; cgroupControllers?: string[] };
}

async function factsOf(program: string, info: Info): Promise<EngineFacts> {
  const { host } = info;
  const bridge = host ? "podman" : "bridge";
  const { code } = await runUnchecked([program, "network", "inspect", bridge]);
  return {
    podman: host !== undefined,
    arch: architectureOf(host?.arch ?? info.Architecture ?? ""),
    cores: host?.cpus ?? info.NCPU ?? 1,
    memoryMb: (host?.memTotal ?? info.MemTotal ?? totalmem()) / 2 ** 20,
    limitsProcesses: host?.cgroupControllers?.includes("pids") ?? info.PidsLimit ?? false,
    limitsCpus: host?.cgroupControllers?.includes("cpu") ?? info.CpuCfsQuota ?? false,
    limitsMemory: host?.cgroupControllers?.includes("memory") ?? info.MemoryLimit ?? false,
    hasGpus: "nvidia" in (info.Runtimes ?? {}) || which("nvidia-container-runtime-hook") !== undefined,
    bridge: code === 0 ? bridge : undefined,
    dataFolder: [info.DockerRootDir, info.store?.graphRoot].find((path) => path && existsSync(path)),
  };
}

/** Whether the engine's client may be given a task's variable. Some would steer the client, or its loader, on this machine. */
export function mayInherit(name: string): boolean {
  return !/^(LD_|DYLD_|GLIBC_|GCONV_|GO|DOCKER|PODMAN|CONTAINER|BUILD[AKX]|BASH|XDG_|(ENV|PATH|HOME|TMPDIR)$)/.test(
    name,
  );
}
