import type { Bytes, StoredContent, StoredFile } from "./files.ts";
import type { TrialEvent, TrialPlan, TrialRecord } from "./records.ts";

/** Content by its SHA-256. */
export interface ObjectStore {
  put(content: Bytes): Promise<StoredContent>;
  /** Fails with an `InfrastructureError` if the object is gone or damaged. */
  open(blob: string): Bytes;
  /** How many bytes `open` gives. */
  sizeOf(content: StoredContent): number;
  /** Makes what was put survive a power cut. Call it before an event names an object. */
  flush(): Promise<void>;
  putJson(value: unknown): Promise<string>;
  getJson<Value>(blob: string): Promise<Value>;
}

/** A log of bounded size: when too much is written, the middle is cut and the cut is marked. */
export interface Log {
  write(chunk: Buffer): void;
  close(): void;
}

/** The files of one step that a person reads. Secrets are masked in all that is written as text. */
export interface StepFolder {
  write(name: string, text: string | Buffer): Promise<void>;
  /** `null` where there is no such file, or it is too large to be text. */
  read(name: string): Promise<string | null>;
  openLog(name: string): Log;
  /** Makes `name` a folder of exactly these files, whose paths are relative. */
  show(name: string, files: StoredFile[]): Promise<void>;
}

export interface TrialStore {
  readonly objects: ObjectStore;
  /** Kept up to date by `append`. */
  readonly record: TrialRecord;
  append(event: TrialEvent): void;
  folder(step: string): StepFolder;
  /** Call before paid work. It throws `StopRun` if the disk is full, and on a cluster waits until all events are uploaded. */
  readyForWork(): Promise<void>;
}

export interface RunStore {
  /** A plan takes the place of an earlier one for the same task, agent, model and attempt. */
  plan(trials: TrialPlan[]): void;
  trial(id: string): TrialStore;
  records(): TrialRecord[];
}

/** Where a step's files are, within its run folder. */
export function stepPath(trial: string, step: string): string {
  return `trials/${trial}/${step}`;
}
