import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { SCRIPTED_AGENTS } from "../../agents/scripted.ts";
import type { RunOptions } from "../../engine/config/options.ts";
import { run } from "../../engine/run.ts";
import { newRunPath } from "../../engine/store/manifest.ts";
import { PACKAGE_ROOT } from "../../lib/os/package.ts";
import { shellQuote, which } from "../../lib/os/programs.ts";
import { printReport, type ReportFlags } from "../print-report.ts";
import { runWithProgress } from "../with-progress.ts";

const TASKS = join(PACKAGE_ROOT, "examples/tasks");

type DemoFlags = ReportFlags & Pick<RunOptions, "out" | "sandbox" | "parallel">;

export async function demoCommand({ json, out = newRunPath("demo-"), ...flags }: DemoFlags): Promise<number> {
  process.stderr.write("A real run of the bundled tasks. Both agents are scripts; no model is called.\n");
  const report = await runWithProgress((context) =>
    // The demo's scripts are Holdout's own, so they may run without isolation even if the user did not ask for that.
    run({ ...flags, out, sources: [TASKS], agents: SCRIPTED_AGENTS }, { ...context, mayRunUnisolated: true }),
  );
  const status = printReport(report, { json });
  (json ? process.stderr : process.stdout).write(
    `\nNow try a real agent, with ANTHROPIC_API_KEY set:\n  ${realAgentCommand()}\n`,
  );
  return status;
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
