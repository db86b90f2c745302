import { OUT_OF_MEMORY } from "../linux/backend.ts";
import type { Engine } from "./engine.ts";

export interface ContainerHistory {
  name: string;
  /** Whether its first process is Holdout's own, which nothing inside can end. */
  isPlain: boolean;
  /** Whether Holdout has restarted it, which runs its first process from files that the agent may have changed. */
  wasRestarted: boolean;
}

/** How a container's own processes broke it, by the engine's records. One that was killed from outside has no such fault. */
export async function containerFault(
  engine: Engine,
  { name, isPlain, wasRestarted }: ContainerHistory,
): Promise<string | null> {
  const { podman } = engine.facts;
  const ask = async (args: string[]): Promise<string> =>
    String((await engine.attempt(args, { timeoutSec: 30 })).stdout);
  const state = await ask([
    "container",
    "inspect",
    "--format",
    "{{.State.Running}} {{.State.OOMKilled}}",
    name,
  ]);
  const [isRunning, wasOomKilled] = state
    .trim()
    .split(" ")
    .map((word) => word === "true");
  const span = ["--since", "24h", ...(podman ? ["--stream=false"] : ["--until", "0s"])];
  const events = await ask([
    "events",
    ...span,
    "--filter",
    `container=${name}`,
    "--format",
    podman ? "{{.Status}}" : "{{.Action}}",
  ]);
  const had = (event: RegExp): boolean => events.split("\n").some((line) => event.test(line));
  if (wasOomKilled || had(/^oom$/)) return OUT_OF_MEMORY;
  const endedItself = wasRestarted || (!isPlain && !had(/^(kill|stop)$/));
  return !isRunning && had(/^died?$/) && endedItself ? "It ended its sandbox's first process." : null;
}
