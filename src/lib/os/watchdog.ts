import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Suspension } from "../../core/sandbox.ts";
import { LONGEST_GAP_MS, TICK_MS } from "./clock.ts";
import { type Process, start } from "./programs.ts";

/** `runsOnMs` is how long from now the sandbox may go on, should Holdout fall silent. */
type WatchdogCommand = { id: number } & (
  | { kind: "watch"; commands: Suspension; runsOnMs: number }
  | { kind: "suspend" | "resume" | "drop" }
);

/** Either a command is done, or Holdout was silent while a sandbox ran for this long. */
type Answer = { id: number; ranMs?: number };

/**
 * Runs in a process of its own, from its source text, so it may use nothing outside itself. A stopped process can
 * keep no time limit, so this one suspends the sandboxes when Holdout's heartbeat stops. It also does so on request.
 */
function watchdog(
  { execFile }: typeof import("node:child_process"),
  readline: typeof import("node:readline"),
  tickMs: number,
  gapMs: number,
): void {
  type Watched = { commands: Suspension; until: number; suspendedAt?: number; queue: Promise<unknown> };
  const watched = new Map<number, Watched>();
  let [awake, lastTick, heardAt] = [0, performance.now(), 0];
  // While this process stood still too, the machine was asleep.
  const now = (): number => {
    const gap = performance.now() - lastTick;
    lastTick += gap;
    awake += gap > gapMs ? tickMs : gap;
    return awake;
  };
  const answer = (message: Answer): void => void process.stdout.write(`${JSON.stringify(message)}\n`);
  const set = (sandbox: Watched, state: keyof Suspension): void => {
    if ((sandbox.suspendedAt !== undefined) === (state === "suspend")) return;
    sandbox.suspendedAt = state === "suspend" ? now() : undefined;
    const [program = "", ...args] = sandbox.commands[state];
    // One after another, or a late suspension could outlast its resumption.
    sandbox.queue = sandbox.queue.then(
      () =>
        new Promise((done) =>
          execFile(program, args, { timeout: 60_000, killSignal: "SIGKILL" }, done).stdin?.end(),
        ),
    );
  };
  setInterval(() => {
    const silence = now() - heardAt;
    for (const sandbox of watched.values())
      if (silence > (sandbox.until > heardAt ? tickMs * 2 : gapMs) && awake >= sandbox.until)
        set(sandbox, "suspend");
  }, tickMs / 5);
  readline
    .createInterface({ input: process.stdin })
    .on("close", () => process.exit())
    .on("line", (line) => {
      const silence = now() - heardAt;
      for (const [id, { suspendedAt, queue }] of silence > tickMs * 2 ? watched : []) {
        const ranMs = Math.max(0, (suspendedAt ?? awake) - heardAt);
        // Holdout's own clock has counted a short silence.
        if (silence > gapMs || suspendedAt !== undefined)
          queue.then(() => answer({ id, ranMs: silence > gapMs ? ranMs : 0 }));
      }
      heardAt = awake;
      if (!line) return;
      const order: WatchdogCommand = JSON.parse(line);
      const sandbox = watched.get(order.id);
      if (order.kind === "watch")
        return void watched.set(
          order.id,
          Object.assign(sandbox ?? { queue: Promise.resolve() }, {
            commands: order.commands,
            until: awake + order.runsOnMs,
          }),
        );
      if (sandbox) set(sandbox, order.kind === "suspend" ? "suspend" : "resume");
      if (order.kind === "drop") watched.delete(order.id);
      (sandbox?.queue ?? Promise.resolve()).then(() => answer({ id: order.id }));
    });
}

const PROGRAM = `(${watchdog})(require("child_process"), require("readline"), ${TICK_MS}, ${LONGEST_GAP_MS})`;

const NEVER_SEC = 1e9;

const guards = new Map<number, WatchedSandbox>();
let child: Process | undefined;
let lastId = 0;

function send(order: WatchdogCommand): void {
  child ??= startWatchdog();
  child.stdin.write(`${JSON.stringify(order)}\n`);
}

function startWatchdog(): Process {
  const { NODE_OPTIONS: _options, NODE_EXTRA_CA_CERTS: _slow, ...env } = process.env;
  const started = start([process.execPath, "--eval", PROGRAM], { env });
  const heartbeat = setInterval(() => guards.size > 0 && started.stdin.write("\n"), TICK_MS).unref();
  createInterface({ input: started.stdout }).on("line", (line) => {
    const { id, ranMs }: Answer = JSON.parse(line);
    guards.get(id)?.hear(ranMs);
  });
  started
    .on("error", () => {})
    .on("close", () => {
      clearInterval(heartbeat);
      child = undefined;
      for (const guard of guards.values()) guard.abandon();
    });
  for (const handle of [started, started.stdin, started.stdout, started.stderr]) (handle as Socket).unref();
  return started;
}

/** A sandbox that the watchdog suspends if Holdout stops. */
export class WatchedSandbox {
  readonly #id = ++lastId;
  readonly #commands: Suspension;
  readonly #onSilence: (ranSeconds: number) => void;
  readonly #pending: (() => void)[] = [];
  #isWatched = false;
  #mayBeSuspended = false;

  /** `onSilence` is told how long the sandbox ran while this process's clock stood still. It must call `resume`. */
  constructor(commands: Suspension, onSilence: (ranSeconds: number) => void) {
    this.#commands = commands;
    this.#onSilence = onSilence;
    guards.set(this.#id, this);
  }

  /** Should this process be stopped, the sandbox goes on for so many seconds from now, and is then suspended. */
  watch(runsOnSec: number): void {
    this.#isWatched = true;
    send({ id: this.#id, kind: "watch", commands: this.#commands, runsOnMs: runsOnSec * 1000 });
  }

  suspend(): Promise<void> {
    if (!this.#isWatched) this.watch(NEVER_SEC);
    this.#mayBeSuspended = true;
    return this.#order("suspend");
  }

  resume(): Promise<void> {
    return this.#order("resume");
  }

  /** Resumes the sandbox if need be. Most never were suspended, and need not wait for the watchdog. */
  async release(): Promise<void> {
    if (this.#mayBeSuspended) await this.#order("drop");
    else if (this.#isWatched) send({ id: this.#id, kind: "drop" });
    guards.delete(this.#id);
  }

  hear(ranMs: number | undefined): void {
    if (ranMs === undefined) return void this.#pending.shift()?.();
    this.#mayBeSuspended = true;
    this.#onSilence(Math.max(0, ranMs - TICK_MS) / 1000);
  }

  /** The watchdog has died, so pending commands get no answer. */
  abandon(): void {
    for (const done of this.#pending.splice(0)) done();
  }

  async #order(kind: "suspend" | "resume" | "drop"): Promise<void> {
    // The watchdog's streams do not keep this process alive, so a timer does while it waits.
    const keepAlive = setInterval(() => {}, 1000);
    send({ id: this.#id, kind });
    await new Promise<void>((done) => this.#pending.push(done));
    clearInterval(keepAlive);
  }
}
