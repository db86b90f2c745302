import { closeWhenIdle } from "../../lib/os/background-cleanup.ts";
import type { Backend } from "./backend.ts";

/** Where sandboxes of one kind follow each other quickly, this starts the next while the present one works. */
export class Spares {
  readonly #recent = new Map<string, { spare?: Promise<Backend | undefined>; keep(): void }>();

  /** `open` must run nothing of the task's. */
  take(kind: string, open: () => Promise<Backend>): Promise<Backend> {
    const recent = this.#recent.get(kind);
    recent?.keep();
    const taken = Promise.resolve(recent?.spare).then((ready) => ready ?? open());
    // A spare that could not start says nothing of a later start.
    const spare = recent && taken.then(open).catch(() => undefined);
    const keep = closeWhenIdle(async () => {
      this.#recent.delete(kind);
      await (await spare)?.remove();
    });
    this.#recent.set(kind, { spare, keep });
    return taken;
  }
}
