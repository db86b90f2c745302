import { messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/logger.ts";

const PATIENCE_MS = 5000;

/** Tells the user, once, of something that the run has been waiting for. */
export class Outage {
  wasEverOver = false;
  readonly #what: string;
  readonly #log: Logger;
  #since: number | undefined;
  #isTold = false;

  constructor(what: string, log: Logger) {
    this.#what = what;
    this.#log = log;
  }

  readonly lasts = (cause: unknown): undefined => {
    this.#since ??= Date.now();
    if (this.#isTold || Date.now() - this.#since < PATIENCE_MS) return;
    this.#isTold = true;
    this.#log.info(`Waiting for ${this.#what}: ${messageOf(cause)}.`);
  };

  readonly over = <Value>(value: Value): Value => {
    if (this.#isTold) this.#log.info(`Done waiting for ${this.#what}.`);
    [this.#since, this.#isTold, this.wasEverOver] = [undefined, false, true];
    return value;
  };
}
