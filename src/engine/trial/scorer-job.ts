import { directory } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { ScorerJob, ScorerJobResult } from "../../core/scorer-job.ts";
import type { Environment } from "../../core/task.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { which } from "../../lib/os/programs.ts";
import { Tail } from "../../lib/streams.ts";
import type { Trial } from "./trial.ts";
import { withSandbox } from "./with-sandbox.ts";

const LARGEST_OUTPUT = 64 * 2 ** 20;

/** Runs a scorer's job in a sandbox that has no network and nothing of the trial's. */
export async function runJob(trial: Trial, job: ScorerJob): Promise<ScorerJobResult> {
  const { signal } = trial;
  // Where this machine has the job's program, no image is needed.
  const onThisSystem = which(job.program) ? await trial.onThisMachine.isolated() : undefined;
  const environment: Environment = {
    os: "linux",
    system: onThisSystem ? { kind: "machine" } : { kind: "image", name: job.image },
    users: [],
    env: {},
    network: { mode: "no-network" },
    resources: {},
    buildTimeoutSec: 600,
  };
  return withSandbox(trial, { environment, sandboxes: onThisSystem }, async (sandbox) => {
    await sandbox.write([directory(PATHS.tests), ...uploadsOf({ texts: job.files }, PATHS.tests)]);
    const [stdout, stderr] = [new Tail(LARGEST_OUTPUT), new Tail(2000)];
    const exit = await sandbox.run({
      script: `cd ${PATHS.tests} && ${job.script}`,
      timeoutSec: job.timeoutSec,
      signal,
      onStdout: stdout.push,
      onStderr: stderr.push,
    });
    if (exit.kind === "timeout") return { failure: `it did not end within ${job.timeoutSec} s` };
    if (exit.code === 0) return { output: stdout.text() };
    return { failure: stderr.text().trim().split("\n").at(-1) || `it exited with ${exit.code}` };
  });
}
