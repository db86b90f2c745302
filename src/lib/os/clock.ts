export const TICK_MS = 250;

/** A longer gap between two ticks is taken for this process having been stopped, or the machine asleep. */
export const LONGEST_GAP_MS = 1500;

let awakeMs = 0;
let lastTick = performance.now();

/** Seconds that this process has been awake. The system's own clocks differ on whether sleep counts. */
export function awakeSeconds(): number {
  const now = performance.now();
  awakeMs += now - lastTick > LONGEST_GAP_MS ? TICK_MS : now - lastTick;
  lastTick = now;
  return awakeMs / 1000;
}

setInterval(awakeSeconds, TICK_MS).unref();

/** Acts after so many waking seconds, or never without a limit. What `paused` adds meanwhile does not count. Returns how to cancel it. */
export function after(
  seconds: number | null | undefined,
  action: () => void,
  paused = (): number => 0,
): () => void {
  if (seconds === null || seconds === undefined) return () => {};
  const deadline = awakeSeconds() - paused() + seconds;
  let timer: NodeJS.Timeout;
  const wait = (): void => {
    const left = deadline - awakeSeconds() + paused();
    timer = left > 0 ? setTimeout(wait, Math.min(Math.max(left, 0.02), 60) * 1000) : setTimeout(action);
  };
  wait();
  return () => clearTimeout(timer);
}
