import { shellQuote } from "../../lib/os/programs.ts";
import { table } from "../../lib/text/table.ts";
import { duration, plain } from "../../lib/text/words.ts";
import { type InitReport, init } from "../../mining/init.ts";
import type { RepositoryOptions } from "../../mining/repository-context.ts";
import { reportStop } from "../mining-progress.ts";
import { EXIT, printJson } from "../output.ts";
import { withProgress } from "../with-progress.ts";

type InitFlags = RepositoryOptions & { path?: string[]; json?: boolean; commission?: string };

export function initCommand(repository: string | undefined, flags: InitFlags): Promise<number> {
  return carryOut(repository, flags).catch((error) => reportStop(error, flags.json));
}

async function carryOut(repository: string | undefined, flags: InitFlags): Promise<number> {
  if (flags.commission !== undefined)
    return (await import("./init-commission.ts")).initCommission(flags.commission, flags);
  const report = await withProgress(({ log, signal }) =>
    init({ ...flags, log, signal, repository, paths: flags.path }),
  );
  if (flags.json) printJson(report);
  else process.stdout.write(`${render(report, repository).join("\n")}\n`);
  return report.projects.every(({ proven }) => proven) ? EXIT.finished : EXIT.incomplete;
}

function render({ config, written, projects }: InitReport, repository: string | undefined): string[] {
  const rows = projects.map(({ path, runner, passed, failed, skipped, seconds, proven }) =>
    [plain(path), runner, passed, failed.length, skipped, duration(seconds), proven ? "works" : "fails"].map(
      String,
    ),
  );
  return [
    ...table([["path", "runner", "passed", "failed", "skipped", "time", ""], ...rows]),
    "",
    written ? `Wrote ${config}.` : `${config} is left as it is.`,
    `Next: holdout mine ${repository ? `${shellQuote(repository)} ` : ""}--limit 20`,
  ];
}
