import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { runForMessage } from "../../agents/command.ts";
import type { RunOptions } from "../../api/options.ts";
import { newRunPath } from "../../api/run.ts";
import type { Agent } from "../../core/agent.ts";
import { PATHS } from "../../core/paths.ts";
import { openFolder } from "../../machine/folders.ts";
import { PACKAGE_ROOT, VERSION } from "../../machine/package.ts";
import { shellQuote, which } from "../../machine/programs.ts";
import { present, type ReportFlags } from "../present.ts";
import { watchedRun } from "../watched-run.ts";

const TASKS = join(PACKAGE_ROOT, "examples/tasks");
const SCRIPTS = join(PACKAGE_ROOT, "examples/agents");

export async function demoCommand({
  json,
  out = newRunPath("demo-"),
  ...options
}: ReportFlags & Pick<RunOptions, "out" | "sandbox" | "parallel">): Promise<number> {
  process.stderr.write("A real run of the bundled tasks. Both agents are scripts; no model is called.\n");
  const agents = await Promise.all(["careful", "hasty"].map(scriptedAgent));
  // These scripts are Holdout's own, so they alone may run with no isolation unasked.
  const status = present(
    await watchedRun({ ...options, out, sources: [TASKS], agents }, { fallbackSandbox: "host" }),
    { json },
  );
  (json ? process.stderr : process.stdout).write(
    `\nNow try a real agent, with ANTHROPIC_API_KEY set:\n  ${realAgentCommand()}\n`,
  );
  return status;
}

async function scriptedAgent(name: string): Promise<Agent> {
  const files = await openFolder(SCRIPTS);
  return {
    name: `scripted:${name}`,
    usesModel: "never",
    usesSolution: true,
    fingerprint: files.digest,
    install: async () => ({ version: VERSION, files }),
    work: (turn) => runForMessage(turn, `node ${PATHS.agentFiles}/play.mjs ${name} ${PATHS.solution}`),
  };
}

/** Written so that it works as it stands, however Holdout was installed. */
function realAgentCommand(): string {
  // npm puts node_modules/.bin on PATH only while one of its scripts runs.
  const isOnPath = which("holdout")?.includes("node_modules") === false;
  const main = `node ${shortest(join(PACKAGE_ROOT, "dist/cli/main.js"))}`;
  const program = isOnPath ? "holdout" : existsSync("node_modules/.bin/holdout") ? "npx holdout" : main;
  return `${program} run ${shortest(TASKS)} -a claude-code`;
}

function shortest(path: string): string {
  const nearby = relative(process.cwd(), path);
  return shellQuote(nearby.startsWith("..") ? path : nearby);
}
