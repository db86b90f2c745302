import type { ErrorTag } from "./outcome.ts";

/** Bad usage or input, found before anything ran. Each problem names the place, the cause and the fix. */
export class InputError extends Error {
  readonly problems: string[];

  constructor(problems: string | string[]) {
    const distinct = [...new Set([problems].flat())];
    super(distinct.join("\n"));
    this.problems = distinct;
  }
}

/**
 * A failure of Holdout, a provider or a judge whose tag is known. Any other exception in a trial is a HARNESS_ERROR.
 */
export class InfrastructureError extends Error {
  readonly tag: ErrorTag;

  constructor(tag: ErrorTag, message: string) {
    super(message);
    this.tag = tag;
  }
}

/**
 * Stops the whole run, as for a full disk, a spent budget or a usage limit. The trial gets no outcome and stays
 * unfinished, and no other trial starts. The message gives the cause and the fix.
 */
export class StopRun extends Error {}

export function isStopRun(error: unknown): boolean {
  return (
    error instanceof StopRun ||
    /^(ENOSPC|EDQUOT)$/.test((error as NodeJS.ErrnoException | undefined)?.code ?? "")
  );
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs `read` on every item and throws their problems together, so that a user fixes them in one go. */
export async function gatherProblems<Item, Value>(
  items: Iterable<Item>,
  read: (item: Item) => Value | Promise<Value>,
): Promise<Value[]> {
  const values: Value[] = [];
  const problems: string[] = [];
  for (const item of items) {
    try {
      values.push(await read(item));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push(...error.problems);
    }
  }
  if (problems.length > 0) throw new InputError(problems);
  return values;
}

/** A sandbox that does not work on this machine. The message says why, and what to do. */
export class SandboxUnavailable extends Error {}
