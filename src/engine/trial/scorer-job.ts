import { directory } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Job, JobResult } from "../../core/scorer-job.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { which } from "../../lib/os/programs.ts";
import { Tail } from "../../lib/streams.ts";
import { untilStopped } from "../../lib/until-stopped.ts";
import type { Trial } from "./trial.ts";

const LARGEST_OUTPUT = 64 * 2 ** 20;

/** Runs a scorer's job in a sandbox that has no network and nothing of the trial's. */
export async function runJob({ outside, sandboxes, signal }: Trial, job: Job): Promise<JobResult> {
  const bubblewrap = which(job.program) ? await outside.bubblewrap().catch(() => null) : null;
  const network = { mode: "no-network" } as const;
  const preparing = (bubblewrap ?? sandboxes).prepare({
    os: "linux",
    system: bubblewrap ? { kind: "machine" } : { kind: "image", name: job.image },
    ...{ users: [], env: {}, network, resources: {}, buildTimeoutSec: 600 },
  });
  const sandbox = await (await untilStopped(preparing, signal)).start({
    networks: [network],
    privatePaths: false,
  });
  try {
    await sandbox.write([directory(PATHS.tests), ...uploadsOf({ texts: job.files }, PATHS.tests)]);
    const [stdout, stderr] = [new Tail(LARGEST_OUTPUT), new Tail(2000)];
    const exit = await sandbox.run({
      script: `cd ${PATHS.tests} && ${job.script}`,
      ...{ timeoutSec: job.timeoutSec, signal, onStdout: stdout.push, onStderr: stderr.push },
    });
    if (exit.kind === "timeout") return { failure: `it did not end within ${job.timeoutSec} s` };
    if (exit.code === 0) return { output: stdout.text() };
    return { failure: stderr.text().trim().split("\n").at(-1) || `it exited with ${exit.code}` };
  } finally {
    await sandbox.close();
  }
}
