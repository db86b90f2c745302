import { existsSync, mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../core/errors.ts";
import { isObject, parseJson } from "../../lib/parse/json.ts";
import { quietly } from "../../lib/quietly.ts";
import { JOBS } from "./blob-store.ts";
import type { JobSpec } from "./job-spec.ts";

/** A run folder's note of the job that a cluster has, or had when its client died. */
export interface OpenJob {
  ticket: JobSpec;
  /** Whether the job's files have been uploaded. No workflow is started before that. */
  isPublished: boolean;
}

export function notePath(run: string): string {
  return join(run, JOBS, "open.json");
}

export function readOpenJob(run: string): OpenJob | undefined {
  const path = notePath(run);
  if (!existsSync(path)) return undefined;
  const note = parseJson(readFileSync(path, "utf8"));
  if (isObject(note) && isObject(note.ticket)) return note as unknown as OpenJob;
  throw new InputError(
    `${path}: this does not name a job. Restore it, or delete it to give up the job's results.`,
  );
}

export function writeOpenJob(run: string, job: OpenJob): void {
  const path = notePath(run);
  mkdirSync(join(run, JOBS), { recursive: true });
  writeFileSync(`${path}.new`, `${JSON.stringify(job, null, 2)}\n`, { flush: true });
  renameSync(`${path}.new`, path);
}

export function closeJob(run: string): void {
  rmSync(notePath(run));
  quietly(() => rmdirSync(join(run, JOBS)));
}
