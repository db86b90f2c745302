import { setTimeout as sleep } from "node:timers/promises";
import type { Shell } from "../../core/sandbox.ts";
import type { Healthcheck } from "../../core/task.ts";
import { Tail } from "../../lib/streams.ts";

/** Docker's rule: one success passes, and failures count only after the start period. */
export async function awaitHealthy(
  shell: Shell,
  check: Healthcheck | undefined,
  signal: AbortSignal,
): Promise<void> {
  if (!check) return;
  const graceEnds = performance.now() + check.startPeriodSec * 1000;
  for (let failures = 0; ; ) {
    const inGrace = performance.now() < graceEnds;
    const output = new Tail(500);
    const exit = await shell.run({
      script: check.command,
      timeoutSec: check.timeoutSec,
      signal,
      onStdout: output.push,
      onStderr: output.push,
    });
    if (exit.kind === "exited" && exit.code === 0) return;
    if (!inGrace && ++failures >= check.retries) {
      const last = exit.kind === "timeout" ? "timed out" : `exited with ${exit.code}`;
      throw new Error(
        `The healthcheck "${check.command}" failed ${failures} times, and last ${last}. ${output.text()}`.trim(),
      );
    }
    await sleep((inGrace ? check.startIntervalSec : check.intervalSec) * 1000, undefined, { signal });
  }
}
