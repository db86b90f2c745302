import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { InputError, messageOf } from "../core/errors.ts";
import type { TrialEvent, TrialPlan, TrialRecord } from "../core/records.ts";
import type { Secrets } from "../core/secrets.ts";
import { type RunStore, stepPath, type TrialStore } from "../core/store.ts";
import { parseJson } from "../core/streams.ts";
import { Journal, type JournalEntry, readJournal } from "./journal.ts";
import { lock } from "./lock.ts";
import { FolderObjects } from "./objects.ts";
import { DiskStepFolder } from "./step-folder.ts";

export const RUN_FORMAT = 1;

const MANIFEST = "run.json";
const JOURNAL = "journal.jsonl";

export interface Manifest {
  /** The version of Holdout that wrote it. */
  holdout: string;
  /** What the run was last asked to do. */
  settings: object;
}

export function isRunFolder(path: string): boolean {
  return existsSync(join(path, MANIFEST)) && existsSync(join(path, JOURNAL));
}

/** The trials of a run, which may still be going on. */
export function readRun(path: string): TrialRecord[] {
  if (!existsSync(path))
    throw new InputError(`${path}: there is no such folder. Name the folder that "holdout run" printed.`);
  if (!isRunFolder(path)) {
    const inside = statSync(path).isDirectory()
      ? readdirSync(path).filter((name) => isRunFolder(join(path, name)))
      : [];
    const wayOut =
      inside.length > 0
        ? `Name a run inside it, such as ${join(path, inside.at(-1) ?? "")}.`
        : 'Name the folder that "holdout run" printed.';
    throw new InputError(
      `${path}: this is not a run folder, since it lacks ${MANIFEST} or ${JOURNAL}. ${wayOut}`,
    );
  }
  assertReadable(path);
  return readJournal(join(path, JOURNAL)).ledger.current();
}

function assertReadable(path: string): void {
  const file = join(path, MANIFEST);
  const format = (parseJson(readFileSync(file, "utf8").trim()) as { format?: unknown } | undefined)?.format;
  if (typeof format !== "number")
    throw new InputError(
      `${file}: this is not JSON with a "format". Restore it, or write {"format": ${RUN_FORMAT}} in it.`,
    );
  if (format > RUN_FORMAT)
    throw new InputError(
      `${file}: the run has format ${format}, and this Holdout reads up to ${RUN_FORMAT}. Upgrade Holdout.`,
    );
}

/** A run on disk, open for writing by this process alone. */
export class RunFolder implements RunStore {
  readonly #path: string;
  readonly #secrets: Secrets;
  readonly #journal: Journal;
  readonly #objects: FolderObjects;
  readonly #unlock: () => void;
  readonly #onEvent: (record: TrialRecord, event: TrialEvent) => void;

  constructor(
    path: string,
    manifest: Manifest,
    secrets: Secrets,
    onEvent: (record: TrialRecord, event: TrialEvent) => void = () => {},
  ) {
    this.#path = path;
    this.#secrets = secrets;
    this.#onEvent = onEvent;
    this.#unlock = claim(path);
    try {
      this.#journal = new Journal(join(path, JOURNAL));
      writeFileSync(
        join(path, `${MANIFEST}.new`),
        `${JSON.stringify(this.#masked({ format: RUN_FORMAT, ...manifest }), null, 2)}\n`,
      );
      renameSync(join(path, `${MANIFEST}.new`), join(path, MANIFEST));
      mkdirSync(join(path, "objects"), { recursive: true });
    } catch (error) {
      this.#unlock();
      throw error;
    }
    this.#objects = new FolderObjects(join(path, "objects"));
  }

  plan(trials: TrialPlan[]): void {
    this.#append(trials.map((plan) => ({ type: "planned", plan })));
  }

  trial(id: string): TrialStore {
    const record = this.#journal.ledger.record(id);
    return {
      record,
      objects: this.#objects,
      append: (event) => {
        this.#append([{ trial: id, ...event }]);
        this.#onEvent(record, event);
      },
      folder: (step) =>
        new DiskStepFolder(join(this.#path, stepPath(id, step)), this.#objects, this.#secrets),
    };
  }

  records(): TrialRecord[] {
    return this.#journal.ledger.current();
  }

  close(): void {
    this.#journal.close();
    this.#unlock();
  }

  #append(entries: JournalEntry[]): void {
    this.#journal.append(this.#masked(entries));
  }

  #masked<Value>(value: Value): Value {
    return JSON.parse(
      JSON.stringify(value, (_key, item) => (typeof item === "string" ? this.#secrets.maskText(item) : item)),
    );
  }
}

function claim(path: string): () => void {
  try {
    mkdirSync(path, { recursive: true });
    if (existsSync(join(path, MANIFEST))) assertReadable(path);
    else if (
      readdirSync(path).some((name) => ![JOURNAL, "lock", `${MANIFEST}.new`, ".DS_Store"].includes(name))
    ) {
      throw new InputError(
        `${path}: this folder holds other files, and --out names the run folder itself. Choose a new or empty one.`,
      );
    }
    return lock(join(path, "lock"));
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(
      `${path}: cannot write the run here (${messageOf(error)}). Choose another folder with --out.`,
    );
  }
}
