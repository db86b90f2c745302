import { setTimeout as sleep } from "node:timers/promises";

const LONGEST_WAIT_MS = 120_000;

/** Beyond this, whoever adds one waits, so that what is left behind cannot pile up. */
const MOST_AT_ONCE = 8;

/** Long enough for the next sandbox to start, and short enough not to hold up a program's exit. */
const IDLE_MS = 500;

const pending = new Set<Promise<void>>();
const idle = new Set<() => void>();

/** Runs a clean-up in the background. It may fail, since a later run removes what is left. */
export async function inBackground(chore: Promise<unknown>): Promise<void> {
  const forget = (): void => void pending.delete(done);
  const done: Promise<void> = chore.then(forget, forget);
  pending.add(done);
  if (pending.size > MOST_AT_ONCE) await done;
}

/** Closes something that may be wanted again in a moment, unless the returned function is called before that. */
export function closeWhenIdle(close: () => Promise<unknown>): () => void {
  const keep = (): void => {
    clearTimeout(timer);
    idle.delete(expire);
  };
  const expire = (): void => {
    keep();
    void inBackground(close());
  };
  const timer = setTimeout(expire, IDLE_MS);
  idle.add(expire);
  return keep;
}

export async function cleanupDone(): Promise<void> {
  for (const expire of idle) expire();
  await Promise.race([Promise.all(pending), sleep(LONGEST_WAIT_MS, null, { ref: false })]);
}
