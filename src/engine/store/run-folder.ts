import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { InputError, messageOf } from "../../core/errors.ts";
import { type Logger, SILENT } from "../../core/logger.ts";
import type { TrialEvent, TrialPlan, TrialRecord } from "../../core/records.ts";
import { type RunStore, stepPath, type TrialStore } from "../../core/store.ts";
import { isLock, lock } from "../../lib/os/lock.ts";
import type { Secrets } from "../../lib/secrets/secrets.ts";
import { DiskReserve } from "./disk-reserve.ts";
import { upgradePlan } from "./format-1.ts";
import { damageIn, Journal, type JournalEntry, type Ledger, readJournal } from "./journal.ts";
import { isRunFolder, JOURNAL, MANIFEST, readCommands, writeCommands } from "./manifest.ts";
import { maskEvent } from "./mask-event.ts";
import { FolderObjects } from "./objects.ts";
import { DiskStepFolder } from "./step-folder.ts";

/** The trials of a run, which may still be going on. */
export function readRun(path: string, log: Logger = SILENT): TrialRecord[] {
  return readLedger(path, log).current();
}

export function readLedger(path: string, log: Logger = SILENT): Ledger {
  readCommands(path);
  const content = readJournal(join(path, JOURNAL));
  for (const message of damageIn(join(path, JOURNAL), content)) log.warn(message);
  return content.ledger;
}

export interface RunFolderOptions {
  secrets: Secrets;
  /** The settings of a command that adds trials, kept so that it can be resumed. */
  command?: object;
  /** Settings that replace those of every earlier command. */
  amendments?: object;
  log?: Logger;
  onEvent?(record: TrialRecord, event: TrialEvent): void;
}

/** A run on disk, open for writing by this process alone. */
export class RunFolder implements RunStore {
  readonly #path: string;
  readonly #options: RunFolderOptions;
  readonly #journal: Journal;
  readonly objects: FolderObjects;
  readonly #reserve: DiskReserve;
  readonly #unlock: () => void;

  static async open(path: string, options: RunFolderOptions): Promise<RunFolder> {
    let unlock = (): void => {};
    try {
      mkdirSync(path, { recursive: true });
      assertOurs(path);
      unlock = await lock(path);
      return new RunFolder(path, options, unlock);
    } catch (error) {
      unlock();
      if (error instanceof InputError) throw error;
      throw new InputError(
        `${path}: cannot write the run here (${messageOf(error)}). Fix that, or ${isRunFolder(path) ? "work on a copy" : "choose another folder with --out"}.`,
      );
    }
  }

  private constructor(path: string, options: RunFolderOptions, unlock: () => void) {
    this.#path = path;
    this.#options = options;
    this.#unlock = unlock;
    const earlier = existsSync(join(path, MANIFEST))
      ? readCommands(path).map((command) => ({ ...command, ...options.amendments }))
      : [];
    this.#journal = new Journal(join(path, JOURNAL));
    for (const message of damageIn(join(path, JOURNAL), this.#journal)) options.log?.warn(message);
    writeCommands(path, [...earlier, ...(options.command ? [options.command] : [])]);
    this.#reserve = new DiskReserve(path);
    this.objects = new FolderObjects(join(path, "objects"), this.#reserve.ensureSpace);
  }

  plan(trials: TrialPlan[]): void {
    const { ledger } = this.#journal;
    const isNew = (plan: TrialPlan): boolean =>
      !isDeepStrictEqual(ledger.inSlotOf(plan)?.plan, upgradePlan(plan));
    const news = (JSON.parse(JSON.stringify(trials)) as TrialPlan[]).filter(isNew);
    this.#append(news.map((plan) => ({ type: "planned", plan })));
  }

  trial(id: string): TrialStore {
    const { secrets, onEvent } = this.#options;
    const record = this.#journal.ledger.record(id);
    return {
      record,
      objects: this.objects,
      append: (given) => {
        const event = maskEvent(given, secrets);
        this.#append([{ trial: id, ...event }]);
        onEvent?.(record, event);
      },
      folder: (step) =>
        new DiskStepFolder(
          join(this.#path, stepPath(id, step)),
          this.objects,
          secrets,
          this.#reserve.ensureSpace,
        ),
      readyForWork: async () => this.#reserve.assertSpace(),
    };
  }

  /** Appends events that a cluster's worker logged, each marked with its job and the chunk that it came in. */
  relay(id: string, events: TrialEvent[], job: string, chunk: string): void {
    const { secrets, onEvent } = this.#options;
    for (const event of events.map((each) => maskEvent(each, secrets))) {
      this.#append([{ trial: id, ...event, via: `${job}/${chunk}` }]);
      onEvent?.(this.#journal.ledger.record(id), event);
    }
  }

  /** How many events have come in each chunk of a job. */
  relayedFrom(job: string): Map<string, number> {
    const [journal, mark] = [readFileSync(join(this.#path, JOURNAL)), `,"via":"${job}/`];
    const counts = new Map<string, number>();
    for (let at = journal.indexOf(mark); at >= 0; at = journal.indexOf(mark, at + 1)) {
      const chunk = journal.toString("utf8", at + mark.length, journal.indexOf('"', at + mark.length));
      counts.set(chunk, (counts.get(chunk) ?? 0) + 1);
    }
    return counts;
  }

  records(): TrialRecord[] {
    return this.#journal.ledger.current();
  }

  close(): void {
    this.#journal.close();
    this.#reserve.release();
    this.#unlock();
  }

  #append(entries: JournalEntry[]): void {
    this.#reserve.ensureSpace();
    this.#journal.append(entries);
  }
}

/** A run that was killed as it began has no manifest yet, and only these. */
function assertOurs(path: string): void {
  const isOurs = (name: string): boolean =>
    isLock(name) ||
    [".DS_Store", "lost+found"].includes(name) ||
    (name === JOURNAL && statSync(join(path, name)).size === 0) ||
    (name === `${MANIFEST}.new` && existsSync(join(path, JOURNAL)));
  if (isRunFolder(path) || readdirSync(path).every(isOurs)) return;
  throw new InputError(
    `${path}: this folder holds other files, and --out names the run folder itself. Choose a new or empty one.`,
  );
}
