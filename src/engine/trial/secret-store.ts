import type { Bytes, StoredContent } from "../../core/files.ts";
import type { ObjectStore, TrialStore } from "../../core/store.ts";
import { nameInLabel, type Secrets } from "../../lib/secrets/secrets.ts";
import { gather } from "../../lib/streams.ts";

/** A trial's store whose objects hold placeholders for secrets. The trial notes which, so that a later command can ask for them. */
export function withPlaceholders(store: TrialStore, secrets: Secrets): TrialStore {
  const { record, objects } = store;
  const put = async (content: Bytes): Promise<StoredContent> => {
    const counts = new Map<string, number>();
    const stored = await objects.put(
      secrets.conceal(content, (label) => counts.set(label, (counts.get(label) ?? 0) + 1)),
    );
    for (const name of [...counts.keys()].map(nameInLabel))
      if (name && !record.secrets.includes(name)) store.append({ type: "withheld", secret: name });
    return counts.size > 0 ? { ...stored, placeholders: Object.fromEntries(counts) } : stored;
  };
  const open = (blob: string): Bytes => secrets.reveal(objects.open(blob));
  const concealing: ObjectStore = {
    put,
    open,
    sizeOf: ({ size, placeholders = {} }) =>
      Object.entries(placeholders).reduce(
        (sum, [label, count]) => sum + count * secrets.growthOf(label),
        size,
      ),
    flush: () => objects.flush(),
    putJson: async (value) => (await put([Buffer.from(JSON.stringify(value))])).blob,
    getJson: async (blob) => JSON.parse(String(await gather(open(blob)))),
  };
  return {
    record,
    objects: concealing,
    append: (event) => store.append(event),
    folder: (step) => store.folder(step),
    readyForWork: () => store.readyForWork(),
  };
}
