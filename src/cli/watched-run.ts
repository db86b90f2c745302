import type { RunOptions } from "../api/options.ts";
import { type RunHooks, runWithHooks } from "../api/run.ts";
import type { Report } from "../report/report.ts";
import { EXIT, warningLine } from "./output.ts";
import { Progress } from "./progress.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** A run with its progress shown. The first Ctrl-C stops it in order, and the second at once. */
export async function watchedRun(
  options: RunOptions,
  hooks: Pick<RunHooks, "fallbackSandbox"> = {},
): Promise<Report> {
  const progress = new Progress();
  const stop = new AbortController();
  const onSignal = (): void => {
    if (stop.signal.aborted) process.exit(EXIT.incomplete);
    progress.print("Stopping. Finished steps are kept.");
    stop.abort();
  };
  for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  try {
    return await runWithHooks(
      { ...options, signal: stop.signal, onWarning: (message) => progress.print(warningLine(message)) },
      { ...hooks, onNotice: progress.print, onStart: progress.start, onEvent: progress.see },
    );
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
    progress.stop();
  }
}
