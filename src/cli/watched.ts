import type { ExecutionOptions } from "../engine/execution.ts";
import type { RunHooks } from "../engine/hooks.ts";
import { unitsOf } from "../results/report/metrics.ts";
import { EXIT, warningLine } from "./output.ts";
import { Progress } from "./progress.ts";
import { type Bar, heightOf } from "./threshold.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Work with its progress shown. The first Ctrl-C stops it in order, and the second at once. */
export async function watched<Result>(
  work: (options: ExecutionOptions, hooks: RunHooks) => Promise<Result>,
  failUnder?: Bar,
): Promise<Result> {
  const progress = new Progress();
  const stop = new AbortController();
  const onSignal = (): void => {
    if (stop.signal.aborted) process.exit(EXIT.incomplete);
    progress.print("Stopping. Finished steps are kept.");
    stop.abort();
  };
  const onBenchmarks: RunHooks["onBenchmarks"] = (benchmarks) => {
    if (failUnder)
      for (const each of benchmarks) heightOf(failUnder, each.name, unitsOf(each)[each.columns[0]]);
  };
  for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  try {
    return await work(
      { signal: stop.signal, onWarning: (message) => progress.print(warningLine(message)) },
      { onBenchmarks, onNotice: progress.print, onStart: progress.start, onEvent: progress.see },
    );
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
    progress.stop();
  }
}
