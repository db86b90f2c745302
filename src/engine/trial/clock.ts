import { setTimeout as sleep } from "node:timers/promises";
import type { Exit, Sandbox } from "../../core/sandbox.ts";
import { after, awakeSeconds } from "../../lib/os/clock.ts";
import { WatchedSandbox } from "../../lib/os/watchdog.ts";

/** A shorter wait is not worth suspending a sandbox for, and stays on the clock. */
const SHORTEST_WAIT_MS = 30;

/** Time for word to arrive of a command that ended while this process was stopped. */
const SETTLE_MS = 200;

/**
 * The clock of a turn, or of a probe that calls a model. Whenever it is paused, the sandbox is suspended too: while
 * the gateway keeps its client waiting, and while Holdout's own process is stopped.
 */
export class SandboxClock {
  readonly #guard: WatchedSandbox | undefined;
  /**
   * The paused seconds that do not count towards the limit, less any that the sandbox ran while this process was
   * stopped.
   */
  #credit = 0;
  #pausedAt: number | undefined;
  #wait: NodeJS.Timeout | undefined;
  #changing: Promise<void> = Promise.resolve();
  #limit: { seconds: number; start: number; onTimeUp(): void; cancel(): void } | undefined;
  #commands = 0;
  #runsOn: boolean;

  /**
   * With `runsOn`, the sandbox does not depend on Holdout, so it keeps running up to its time limit while Holdout is
   * stopped.
   */
  constructor(sandbox: Sandbox | null, { runsOn }: { runsOn: boolean }) {
    this.#runsOn = runsOn;
    this.#guard =
      sandbox?.suspension &&
      new WatchedSandbox(sandbox.suspension, (seconds) => void this.#afterSilence(seconds));
  }

  seconds(): number {
    return awakeSeconds() - this.pausedSeconds();
  }

  readonly pausedSeconds = (): number =>
    this.#credit + (this.#pausedAt === undefined ? 0 : awakeSeconds() - this.#pausedAt);

  /** Calls `onTimeUp` after so many of its seconds. Returns how to cancel that. */
  limit(seconds: number | null, onTimeUp: () => void): () => void {
    if (seconds === null) return () => {};
    this.#limit = { seconds, start: this.seconds(), onTimeUp, cancel: () => {} };
    this.#arm();
    return () => {
      this.#limit?.cancel();
      this.#limit = undefined;
    };
  }

  /** From now on the sandbox would be held up if Holdout were stopped, and so is suspended at once. */
  dependsOnHoldout(): void {
    if (!this.#runsOn) return;
    this.#runsOn = false;
    if (this.#limit) this.#guard?.watch(0);
  }

  async duringCommand(command: () => Promise<Exit>): Promise<Exit> {
    this.#commands += 1;
    return command().finally(() => {
      this.#commands -= 1;
    });
  }

  readonly setWaiting = (isWaiting: boolean): void => {
    clearTimeout(this.#wait);
    if (isWaiting) this.#wait = setTimeout(() => this.#change(() => this.#pause()), SHORTEST_WAIT_MS);
    else this.#change(() => this.#proceed());
  };

  async close(): Promise<void> {
    this.setWaiting(false);
    await this.#changing;
    await this.#guard?.release();
  }

  #left(): number {
    return this.#limit
      ? this.#limit.seconds - (this.seconds() - this.#limit.start)
      : Number.POSITIVE_INFINITY;
  }

  #arm(): void {
    if (!this.#limit) return;
    this.#limit.cancel();
    this.#limit.cancel = after(this.#left(), this.#limit.onTimeUp, this.pausedSeconds);
    this.#guard?.watch(this.#runsOn ? Math.max(0, this.#left()) : 0);
  }

  #change(step: () => Promise<void>): void {
    this.#changing = this.#changing.then(step);
  }

  async #pause(): Promise<void> {
    await this.#guard?.suspend();
    this.#pausedAt ??= awakeSeconds();
  }

  async #proceed(): Promise<void> {
    if (this.#pausedAt === undefined) return;
    await this.#guard?.resume();
    this.#credit = this.pausedSeconds();
    this.#pausedAt = undefined;
  }

  async #afterSilence(ranSeconds: number): Promise<void> {
    if (this.#runsOn) await sleep(SETTLE_MS);
    if (this.#commands > 0) this.#credit -= ranSeconds;
    this.#arm();
    // A command that has run out of time is killed while it is suspended. `close` resumes the other processes.
    if (this.#left() > 0)
      this.#change(async () => (this.#pausedAt === undefined ? this.#guard?.resume() : undefined));
  }
}

/** Holds the sandbox's present processes still for as long as `work` takes. */
export async function whileSuspended<Value>(
  { suspension }: Sandbox,
  work: () => Promise<Value>,
): Promise<Value> {
  const guard = suspension && new WatchedSandbox(suspension, () => {});
  await guard?.suspend();
  return work().finally(() => guard?.release());
}
