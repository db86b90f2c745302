import { isStopRun } from "../core/errors.ts";

/**
 * Maps items, `limit` at a time. After a failure it starts no more, but waits for those under way, since they may be
 * paid for. It then throws a `StopRun` if there was one, and otherwise the first failure.
 */
export async function workerPool<Item, Value>(
  items: Iterable<Item>,
  limit: number,
  work: (item: Item) => Promise<Value>,
): Promise<Value[]> {
  const all = [...items];
  const queue = all.entries();
  const values: Value[] = [];
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) {
      if (failures.length > 0) return;
      try {
        values[index] = await work(item);
      } catch (error) {
        failures.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(limit, all.length) }, worker));
  if (failures.length > 0) throw failures.find(isStopRun) ?? failures[0];
  return values;
}
