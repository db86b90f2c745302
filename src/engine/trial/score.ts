import type { AskJudges, EvidenceReader, Scoring } from "../../core/benchmark.ts";
import type { Delivery } from "../../core/records.ts";
import type { Check, Step } from "../../core/task.ts";
import { gather } from "../../lib/streams.ts";
import { judgesFor } from "./judges.ts";
import type { ProbeOutput } from "./probe.ts";
import { runJob } from "./scorer-job.ts";
import type { Trial } from "./trial.ts";

/** Gives a check's scorer what its probe found, if it has one, and the agent's final message. */
export async function score(
  trial: Trial,
  check: Check,
  output: ProbeOutput | null,
  message: () => Promise<string>,
  panel: AskJudges,
): Promise<Scoring> {
  const { scorers, store } = trial;
  const scorer = scorers[check.scorer];
  if (!scorer)
    throw new Error(
      `The check ${check.id} names the scorer "${check.scorer}", which its benchmark does not have.`,
    );
  // A verifier that timed out gives no result, whatever it wrote before.
  if (output?.exit.kind === "timeout")
    return { status: "unusable", reason: `it did not end within ${check.probe?.timeoutSec} s` };
  const bytes: EvidenceReader["bytes"] = async (name, mostBytes) => {
    const file = output?.files.find(({ path }) => path === name);
    return file?.kind === "file" ? gather(store.objects.open(file.blob), mostBytes) : null;
  };
  const evidence: EvidenceReader = {
    message,
    panel,
    run: (job) => runJob(trial, job),
    names: () => output?.files.flatMap(({ kind, path }) => (kind === "file" ? [path] : [])) ?? [],
    bytes,
    file: async (name, mostBytes) => (await bytes(name, mostBytes))?.toString() ?? null,
  };
  return scorer(evidence, check);
}

/** Scores what a probe found of the agent's own delivery, with the run's judges. */
export function scoreDelivery(
  trial: Trial,
  step: Step,
  check: Check,
  output: ProbeOutput | null,
  delivery: Delivery,
): Promise<Scoring> {
  const { objects, record } = trial.store;
  const message = (): Promise<string> => objects.getJson<string>(delivery.message);
  return score(trial, check, output, message, judgesFor(trial, step, record.plan.id));
}
