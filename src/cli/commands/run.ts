import { InputError } from "../../core/errors.ts";
import type { RunOptions } from "../../engine/config/options.ts";
import { run } from "../../engine/run.ts";
import { EXIT, printJson } from "../output.ts";
import { printReport, type ReportFlags } from "../print-report.ts";
import { runWithProgress, withProgress } from "../with-progress.ts";

type RunFlags = ReportFlags &
  Omit<RunOptions, "sources"> &
  Partial<Record<"agent" | "model" | "variant" | "judge" | "allowAgentHost", string[]>> & {
    dryRun?: boolean;
    push?: string | true;
    scoresOnly?: boolean;
  };

export async function runCommand(sources: string[], flags: RunFlags): Promise<number> {
  const { agent, model, variant, judge, allowAgentHost, json, failUnder, dryRun, push, scoresOnly, ...rest } =
    flags;
  const lists = {
    agents: agent,
    models: model,
    variants: variant,
    judges: judge,
    allowAgentHosts: allowAgentHost,
  };
  const options = { ...rest, ...lists, sources };
  if (scoresOnly && !push)
    throw new InputError("--scores-only says what --push sends. Add --push, or leave it out.");
  const pushRun =
    push === undefined ? undefined : await (await import("./push.ts")).readyToPush(push, scoresOnly);
  if (dryRun) return dryRunCommand(options, flags);
  const report = await runWithProgress((context) => run(options, context), failUnder);
  const status = printReport(report, { json, failUnder });
  return pushRun && !(await pushRun(report.runs[0] as string)) ? EXIT.incomplete : status;
}

async function dryRunCommand(options: RunOptions, { json, failUnder }: ReportFlags): Promise<number> {
  const [{ dryRun }, { renderForecast }] = await Promise.all([
    import("../../engine/plan/dry-run.ts"),
    import("../forecast.ts"),
  ]);
  const forecast = await withProgress((context) => dryRun(options, context), failUnder);
  if (json) printJson(forecast);
  else process.stdout.write(renderForecast(forecast));
  return EXIT.finished;
}
