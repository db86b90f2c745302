import {
  closeSync,
  existsSync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { InputError } from "../core/errors.ts";
import { applyEvent, applyPlan, newRecord, slotOf } from "../core/history.ts";
import { isRule } from "../core/labels.ts";
import type { TrialEvent, TrialPlan, TrialRecord } from "../core/records.ts";
import { parseJson } from "../core/streams.ts";

export type JournalEntry =
  { type: "planned"; plan: TrialPlan } | ({ trial: string; via?: string } & TrialEvent);

/** The trials of a run, as its entries leave them. */
export class Ledger {
  readonly #records = new Map<string, TrialRecord>();
  /** The trial that now stands for each task, pairing and attempt. */
  readonly #current = new Map<string, TrialRecord>();

  apply(entry: JournalEntry): void {
    if (entry.type === "planned") this.#plan(entry.plan);
    else applyEvent(this.record(entry.trial), entry);
  }

  #plan(plan: TrialPlan): void {
    const record = this.#records.get(plan.id) ?? newRecord(plan);
    applyPlan(record, plan);
    this.#records.set(plan.id, record);
    this.#current.set(slotOf(plan), record);
  }

  record(id: string): TrialRecord {
    const record = this.#records.get(id);
    if (!record) throw new Error(`the trial ${id} was never planned`);
    return record;
  }

  /** The trial that now stands for the same task, pairing and attempt. */
  inSlotOf(plan: TrialPlan): TrialRecord | undefined {
    return this.#current.get(slotOf(plan));
  }

  current(): TrialRecord[] {
    return [...this.#current.values()];
  }
}

/** A last line without its newline is a write that a crash cut short, and is no part of the journal. */
export function readJournal(path: string): { ledger: Ledger; wholeBytes: number } {
  const stored = existsSync(path) ? readFileSync(path) : Buffer.alloc(0);
  // After a power cut, some file systems show zeros where the last writes never arrived.
  const bytes = stored.includes(0) ? stored.subarray(0, stored.indexOf(0)) : stored;
  const ledger = new Ledger();
  let from = 0;
  for (
    let end = bytes.indexOf(10), line = 1;
    end >= 0;
    from = end + 1, end = bytes.indexOf(10, from), line++
  ) {
    const text = bytes.toString("utf8", from, end).trim();
    try {
      if (text) ledger.apply(parseJson(text) as JournalEntry);
    } catch {
      throw new InputError(
        `${path}:${line}: this line is not a journal entry. Restore the file, or delete the line to redo what it recorded.`,
      );
    }
  }
  return { ledger, wholeBytes: from };
}

export class Journal {
  readonly ledger: Ledger;
  readonly #file: number;

  constructor(path: string) {
    const { ledger, wholeBytes } = readJournal(path);
    this.ledger = ledger;
    this.#file = openSync(path, "a");
    ftruncateSync(this.#file, wholeBytes);
  }

  append(entries: JournalEntry[]): void {
    const at = new Date().toISOString();
    const { size } = fstatSync(this.#file);
    try {
      writeFileSync(this.#file, entries.map((entry) => `${JSON.stringify({ at, ...entry })}\n`).join(""));
    } catch (error) {
      // Half a line, as a full disk leaves, would spoil the next one.
      ftruncateSync(this.#file, size);
      throw error;
    }
    // Only what cost money is worth the wait; the rest is worked out again.
    if (entries.some((entry) => this.#wasPaidFor(entry))) fdatasyncSync(this.#file);
    for (const entry of entries) this.ledger.apply(entry);
  }

  #wasPaidFor(entry: JournalEntry): boolean {
    if (entry.type === "audited") return !isRule(entry.result.by);
    return entry.type === "delivered" && this.ledger.record(entry.trial).plan.sandbox !== "elsewhere";
  }

  close(): void {
    closeSync(this.#file);
  }
}
