import { InputError, isHalt, messageOf } from "../core/errors.ts";
import type { Candidate } from "./draft.ts";
import type { MinedTask, Rejected, Yard } from "./output-folder.ts";
import type { Planner } from "./planner.ts";
import { addDockerfile, writeTask } from "./tasks/write.ts";
import { Rejection, type Workshop } from "./test-runner.ts";

/** A candidate that was neither made nor rejected. The next `mine` tries it again. */
export interface Unfinished {
  name: string;
  commit: string;
  title: string;
  error: string;
}

export type Fate = { task: MinedTask } | { rejected: Rejected } | { unfinished: Unfinished };

export interface DigHooks {
  onBegin?(candidate: Candidate): void;
  /** `seconds` is `null` for what an earlier `mine` settled. */
  onFate?(candidate: Candidate, fate: Fate, seconds: number | null): void;
}

export interface Dig extends DigHooks {
  kind: string;
  planner: Planner;
  workshop: Workshop;
  yard: Yard;
  exported: boolean;
  parallel: number;
  /** The most tasks to have, and the most candidates to run. */
  limit: number;
  last: number;
  signal?: AbortSignal;
}

export interface Dug {
  /** In the candidates' order. */
  fates: Fate[];
  /** Why it ended early, if it did. */
  stopped: string | null;
}

/** Settles candidates in order, several at once, but never more than could still be wanted. */
export async function dig(
  candidates: AsyncIterable<Candidate> | Iterable<Candidate>,
  job: Dig,
): Promise<Dug> {
  const fates: Promise<Fate>[] = [];
  const running = new Set<Promise<Fate>>();
  let [tasks, examined] = [0, 0];
  let stopped: string | null = null;
  const isStopped = (): boolean => stopped !== null || job.signal?.aborted === true;
  const stop = (error: unknown): void => {
    stopped ??= messageOf(error);
  };

  try {
    for await (const candidate of candidates) {
      const { name, commit, title, screened } = candidate;
      if (screened) {
        fates.push(Promise.resolve({ rejected: { name, commit, title, ...screened, log: null } }));
        continue;
      }
      if (isStopped()) break;
      const fate = settle(candidate, job, stop).then((settled) => {
        running.delete(fate);
        if ("task" in settled) tasks += 1;
        return settled;
      });
      fates.push(fate);
      running.add(fate);
      while (running.size > 0 && running.size >= Math.min(job.parallel, job.limit - tasks))
        await Promise.race(running);
      if (++examined >= job.last || tasks >= job.limit) break;
    }
  } catch (error) {
    if (!isHalt(error) && !job.signal?.aborted) throw error;
    stop(error);
  } finally {
    await Promise.all(running);
  }
  return { fates: await Promise.all(fates), stopped: job.signal?.aborted ? "It was interrupted." : stopped };
}

async function settle(candidate: Candidate, job: Dig, stop: (error: unknown) => void): Promise<Fate> {
  const { name, commit, title } = candidate;
  const start = performance.now();
  let earlier: Fate | undefined;
  let fate: Fate;
  try {
    earlier = recall(candidate, job);
    fate = earlier ?? (await make(candidate, job));
  } catch (error) {
    if (error instanceof Rejection && !job.signal?.aborted)
      fate = { rejected: job.yard.reject(candidate, error) };
    else fate = { unfinished: { name, commit, title, error: messageOf(error) } };
    if (isHalt(error)) stop(error);
  }
  if (!job.signal?.aborted)
    job.onFate?.(candidate, fate, earlier ? null : (performance.now() - start) / 1000);
  return fate;
}

function recall(candidate: Candidate, { yard, exported }: Dig): Fate | undefined {
  const task = yard.task(candidate);
  if (task && exported) addDockerfile(task.path);
  if (task) return { task };
  const rejected = yard.rejection(candidate);
  return rejected && { rejected };
}

async function make(candidate: Candidate, job: Dig): Promise<Fate> {
  const { planner, workshop, yard, kind } = job;
  job.onBegin?.(candidate);
  const place = yard.placeOf(candidate);
  const draft = await candidate.build(workshop);
  const metadata = { commit: candidate.commit, ...draft.metadata };
  await writeTask(planner, { ...draft, metadata }, { ...place, kind });
  const made = recall(candidate, job);
  if (made) return made;
  throw new InputError(`${place.folder}: the task was removed as it was written.`);
}
