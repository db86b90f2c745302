import { statfsSync } from "node:fs";
import type { ListedFile } from "../../core/files.ts";
import { quietly } from "../../lib/quietly.ts";

const MB = 2 ** 20;

/** For a task that names no `storage_mb`. */
const DEFAULT_LIMIT = 32 * 1024 * MB;

/** With less than this free, writes may have failed. */
const FULL = MB;

/** A sandbox that has written less is never blamed for a full disk. */
const LEAST_BLAMED = 32 * MB;

const POLL_MS = 100;
const MEASURE_MS = 2000;

/** After a measurement, it waits this many times as long before the next routine one. */
const REST = 30;

export interface MeasuredSandbox {
  /** A path on the disk that it writes to, where that is this machine's. */
  disk: string | undefined;
  measure(): Promise<number>;
  /** Ends the sandbox, which frees what it wrote. */
  stop(): void;
}

/** Files that are hard links to one another count once. */
export function diskBytesOf(files: ListedFile[]): number {
  const distinct = new Map<string, number>();
  for (const file of files)
    if (file.kind === "file" && file.diskBytes) distinct.set(file.stamp, file.diskBytes);
  return [...distinct.values()].reduce((sum, bytes) => sum + bytes, 0);
}

/**
 * Holds a sandbox to its storage limit. Few file systems give a user quotas, so it measures what the sandbox has
 * written: from time to time, and at once when the disk has lost more than the sandbox had left.
 */
export class StorageLimit {
  /** How the sandbox went over its limit, once it has. */
  excess: string | null = null;
  readonly #sandbox: MeasuredSandbox;
  readonly #limitMb: number | undefined;
  readonly #freeAtStart: number;
  readonly #timer: NodeJS.Timeout;
  #used = 0;
  #freeWhenMeasured: number;
  #nextMeasure = performance.now() + MEASURE_MS;
  #isMeasuring = false;
  #wasFull = false;

  constructor(sandbox: MeasuredSandbox, limitMb: number | undefined) {
    this.#sandbox = sandbox;
    this.#limitMb = limitMb;
    this.#freeAtStart = this.#free();
    this.#freeWhenMeasured = this.#freeAtStart;
    this.#timer = setInterval(() => this.#poll(), POLL_MS).unref();
  }

  /** Stops the sandbox and throws, if so many bytes are too many. */
  assertWithin(used: number): void {
    this.#used = used;
    this.excess ??= this.#excessOf(used);
    if (!this.excess) return;
    this.#sandbox.stop();
    throw new Error(this.excess);
  }

  takeWasFull(): boolean {
    this.#free();
    const wasFull = this.#wasFull;
    this.#wasFull = false;
    return wasFull;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #excessOf(used: number): string | null {
    const wrote = `It wrote ${Math.ceil(used / MB)} MB`;
    if (this.#limitMb !== undefined)
      return used > this.#limitMb * MB ? `${wrote}, and storage_mb is ${this.#limitMb}.` : null;
    if (used > DEFAULT_LIMIT)
      return `${wrote}, and a task with no storage_mb may write ${DEFAULT_LIMIT / MB}.`;
    const tookMuch = used > Math.max(LEAST_BLAMED, this.#freeAtStart / 3);
    return tookMuch && this.#free() < this.#lowWater() ? `${wrote}, and left the disk all but full.` : null;
  }

  #poll(): void {
    const free = this.#free();
    const headroom = (this.#limitMb === undefined ? DEFAULT_LIMIT : this.#limitMb * MB) - this.#used;
    const lost = this.#freeWhenMeasured - free;
    const isUrgent = lost > headroom || (lost > 0 && free < this.#lowWater());
    if (this.#isMeasuring || !(isUrgent || performance.now() > this.#nextMeasure)) return;
    const start = performance.now();
    [this.#isMeasuring, this.#freeWhenMeasured] = [true, free];
    // A measurement can fail, as when the agent kills it. The next one will do.
    this.#sandbox
      .measure()
      .then((used) => this.assertWithin(used))
      .catch(() => {})
      .finally(() => {
        this.#isMeasuring = false;
        this.#nextMeasure = performance.now() + Math.max(MEASURE_MS, REST * (performance.now() - start));
      });
  }

  /** High enough that a sandbox is stopped before its neighbours' writes fail. */
  #lowWater(): number {
    return Math.min(2048 * MB, this.#freeAtStart / 10);
  }

  #free(): number {
    const { disk } = this.#sandbox;
    const stats = disk === undefined ? undefined : quietly(() => statfsSync(disk));
    const free = stats ? stats.bavail * stats.bsize : Number.POSITIVE_INFINITY;
    this.#wasFull ||= free < FULL;
    return free;
  }
}
