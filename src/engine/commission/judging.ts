import { EVIDENCE, WORKSPACE } from "../../core/commission.ts";
import { InfrastructureError } from "../../core/errors.ts";
import type { StoredFile } from "../../core/files.ts";
import type { Judge } from "../../core/judge.ts";
import type { Step } from "../../core/task.ts";
import { Tail } from "../../lib/streams.ts";
import { askEach, equipped } from "../trial/judges.ts";
import { runVerifier } from "../trial/probe.ts";
import type { Trial } from "../trial/trial.ts";
import { type Evaluated, evaluatorFiles, type StagedProbe } from "./evaluation.ts";
import { below, unpacked, withSandboxHolding } from "./files.ts";
import { openJudgeBroker } from "./judge-broker.ts";

const NO_JUDGE: Judge = {
  model: "none",
  ask: async () => {
    throw new InfrastructureError(
      "JUDGE_ERROR",
      'Its cases need a judge, and none is named. Use "holdout regrade RUN --judge MODEL".',
    );
  },
};

export interface Judged extends Evaluated {
  /** The evidence of the second stage. */
  found: StoredFile[];
  /** Names that evidence in the cache. */
  key: unknown;
}

/** The third stage, once for each judge: the task's own code asks the judge, and makes a score of its replies. */
export async function runJudging(
  trial: Trial,
  step: Step,
  probe: StagedProbe,
  judged: Judged,
): Promise<StoredFile[]> {
  const { resultCache, store, judges } = trial;
  const saved = await askEach(judges.length > 0 ? judges : [NO_JUDGE], async (judge) => {
    const key = ["judging", judged.key, judge.model, step.marking?.judgeEfforts?.[judge.model]];
    const files = await resultCache.get(store, key, async () => {
      const attempt = (): Promise<Attempt> => runOnce(trial, step, probe, judged, judge);
      const first = await attempt();
      // The task's code may have refused the judge's reply, so the judge gets a second chance.
      const { files, failure, wasAsked } = first.failure && first.wasAsked ? await attempt() : first;
      if (!failure) return files;
      throw wasAsked
        ? new InfrastructureError("JUDGE_ERROR", `${judge.model} gave no usable reply in 2 tries: ${failure}`)
        : new InfrastructureError("VERIFIER_ERROR", `the task's judging code failed: ${failure}`);
    });
    return below(`${EVIDENCE.judges}/${encodeURIComponent(judge.model)}`, files);
  });
  return saved.flat();
}

interface Attempt {
  files: StoredFile[];
  failure: string | null;
  wasAsked: boolean;
}

function runOnce(
  trial: Trial,
  step: Step,
  probe: StagedProbe,
  judged: Judged,
  judge: Judge,
): Promise<Attempt> {
  const { store, secrets, signal } = trial;
  const { environment, network, first, timeoutSec, user } = probe;
  const prefix = `${EVIDENCE.saved}/`;
  const saved = judged.found
    .filter(({ path }) => path.startsWith(prefix))
    .map((file) => ({ ...file, path: file.path.slice(prefix.length) }));
  const files = [
    ...evaluatorFiles(trial, probe, judged),
    ...unpacked(WORKSPACE.evaluated, saved, store.objects),
  ];
  return withSandboxHolding(trial, { environment, network, files }, async (sandbox) => {
    const broker = openJudgeBroker(equipped(trial, step, judge).ask);
    const listener = await sandbox.listen(broker.accept);
    const log = new Tail(1000);
    const env = {
      ...probe.env,
      JUDGE_URL: `http://127.0.0.1:${listener.port}/v1/responses`,
      JUDGE_MODEL: judge.model.replace(/^[^:]*:/, ""),
    };
    const command = { script: first.judging ?? "", env, user, timeoutSec, onStderr: log.push };
    try {
      const { exit, files } = await runVerifier(trial, { sandbox }, () =>
        sandbox.run({ ...command, signal: AbortSignal.any([signal, broker.failed]) }),
      );
      broker.failed.throwIfAborted();
      const failure =
        exit.kind === "timeout"
          ? `it did not end within ${timeoutSec} s`
          : exit.code === 0
            ? null
            : secrets.maskText(log.text()).trim() || `it exited with ${exit.code}`;
      return { files, failure, wasAsked: broker.wasAsked() };
    } finally {
      broker.close();
      listener.close();
    }
  });
}
