import { setTimeout as sleep } from "node:timers/promises";

const LONGEST_WAIT_MS = 120_000;

/** Beyond this, whoever adds one waits, so that what is left behind cannot pile up. */
const MOST_AT_ONCE = 8;

const pending = new Set<Promise<void>>();

/** Runs a clean-up in the background. It may fail, since a later run removes what is left. */
export async function inBackground(chore: Promise<unknown>): Promise<void> {
  const forget = (): void => void pending.delete(done);
  const done: Promise<void> = chore.then(forget, forget);
  pending.add(done);
  if (pending.size > MOST_AT_ONCE) await done;
}

export async function cleanupDone(): Promise<void> {
  await Promise.race([Promise.all(pending), sleep(LONGEST_WAIT_MS, null, { ref: false })]);
}
