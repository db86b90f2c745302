import type { RunOptions } from "../../api/options.ts";
import { present, type ReportFlags } from "../present.ts";
import { watchedRun } from "../watched-run.ts";

type RunFlags = ReportFlags &
  Omit<RunOptions, "sources" | "agents"> & { agent?: string[]; model?: string[]; allowAgentHost?: string[] };

export async function runCommand(sources: string[], flags: RunFlags): Promise<number> {
  const {
    agent: agents = [],
    model: models,
    allowAgentHost: allowAgentHosts,
    json,
    failUnder,
    ...options
  } = flags;
  return present(await watchedRun({ ...options, sources, agents, models, allowAgentHosts }), {
    json,
    failUnder,
  });
}
