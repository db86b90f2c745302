import type { Env, Environment, Network, Phase, Probe, ProbeTool, Task } from "../../core/task.ts";

/** What a run changes in every task. */
export interface Overrides {
  /** Multiplies the time limits of agents, verifiers and builds. */
  timeoutMultiplier?: number;
  overrideCpus?: number;
  overrideMemoryMb?: number;
  /** Text that is added to every instruction. */
  addition?: string;
  agentEnv?: Env;
  verifierEnv?: Env;
  /** Hosts that the agent may reach besides the task's. It turns no network into an allowlist. */
  allowAgentHosts?: string[];
}

export interface TaskEdits {
  instruction?(text: string): string;
  environment?(environment: Environment): Environment;
  agent?(phase: Phase): Phase;
  probe?(probe: Probe): Probe;
}

/** A copy of the task with each of its parts of a kind edited. */
export function editTask(task: Task, edits: TaskEdits): Task {
  const same = <Part>(part: Part): Part => part;
  const { instruction = same, environment = same, agent = same, probe = same } = edits;
  const editProbe = ({ place, ...rest }: Probe): Probe =>
    probe({
      ...rest,
      place: place.kind === "sealed" ? { ...place, environment: environment(place.environment) } : place,
    });
  return {
    ...task,
    environment: environment(task.environment),
    steps: task.steps.map((step) => ({
      ...step,
      instruction: instruction(step.instruction),
      agent: agent(step.agent),
      tools: step.tools?.map((tool) => ({ ...tool, probe: editProbe(tool.probe) as ProbeTool["probe"] })),
      checks: step.checks.map((check) => ({ ...check, probe: check.probe && editProbe(check.probe) })),
    })),
  };
}

export function withOverrides(task: Task, overrides: Overrides): Task {
  const {
    addition,
    timeoutMultiplier = 1,
    overrideCpus,
    overrideMemoryMb,
    agentEnv,
    verifierEnv,
    allowAgentHosts = [],
  } = overrides;
  const scaled = (seconds: number | null): number | null => seconds && seconds * timeoutMultiplier;
  return editTask(task, {
    instruction: (text) => (addition ? `${text.trimEnd()}\n\n${addition.trim()}\n` : text),
    environment: ({ resources, buildTimeoutSec, ...rest }) => ({
      ...rest,
      buildTimeoutSec: buildTimeoutSec * timeoutMultiplier,
      resources: {
        ...resources,
        cpus: overrideCpus ?? resources.cpus,
        memoryMb: overrideMemoryMb ?? resources.memoryMb,
      },
    }),
    agent: (phase) => ({
      ...phase,
      timeoutSec: scaled(phase.timeoutSec),
      env: { ...phase.env, ...agentEnv },
      network: allowing(phase.network, allowAgentHosts),
    }),
    probe: (probe) => ({
      ...probe,
      timeoutSec: scaled(probe.timeoutSec),
      env: { ...probe.env, ...verifierEnv },
    }),
  });
}

function allowing(network: Network, hosts: string[]): Network {
  const linkLocal = hosts.filter((host) => /^169\.254\.\d+\.\d+(\/\d+)?$/.test(host));
  if (network.mode === "public") return linkLocal.length > 0 ? { ...network, linkLocal } : network;
  if (hosts.length === 0) return network;
  return {
    mode: "allowlist",
    hosts: [
      ...(network.mode === "allowlist" ? network.hosts : []),
      ...hosts.map((host) => host.toLowerCase()),
    ],
  };
}
