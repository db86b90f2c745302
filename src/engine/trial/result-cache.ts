import type { TrialStore } from "../../core/store.ts";
import { digestOf } from "../../lib/digest.ts";

/**
 * Paid results, by a digest of their inputs. They survive a retry and a regrade, and the trials of a run share them.
 * A key that includes a trial's id is used by that trial alone.
 */
export class ResultCache {
  readonly #blobs: Map<string, Promise<string>>;

  constructor(earlier: Iterable<[key: string, blob: string]>) {
    this.#blobs = new Map([...earlier].map(([key, blob]) => [key, Promise.resolve(blob)]));
  }

  /** A failure is not kept. */
  async get<Value>(store: TrialStore, inputs: unknown, compute: () => Promise<Value>): Promise<Value> {
    const key = digestOf(inputs);
    const blob = this.#blobs.get(key) ?? this.#keep(store, key, compute());
    this.#blobs.set(key, blob);
    return store.objects.getJson<Value>(await blob);
  }

  forget(store: TrialStore, inputs: unknown): void {
    const key = digestOf(inputs);
    this.#blobs.delete(key);
    store.append({ type: "kept", key, blob: null });
  }

  async #keep(store: TrialStore, key: string, value: Promise<unknown>): Promise<string> {
    try {
      const blob = await store.objects.putJson(await value);
      await store.objects.flush();
      store.append({ type: "kept", key, blob });
      return blob;
    } catch (error) {
      this.#blobs.delete(key);
      throw error;
    }
  }
}
