import type { VNode } from "preact";
import { percent } from "../../src/lib/text/words.ts";
import type { NamedEntry } from "../../src/results/viewer/pages/protocol.ts";
import { EntryName } from "./basics.tsx";

export interface Kind {
  id: string;
  name: string;
  meaning: string;
  /** The class that colours it. */
  tone: string;
}

interface Props {
  entries: NamedEntry[];
  kinds: Kind[];
  amount(entry: NamedEntry, kind: string): number;
  /** What a full bar is, where that is more than its parts. */
  whole?(entry: NamedEntry): number;
  /** What an entry's bar stands for, such as "12 failed steps". */
  caption(entry: NamedEntry, total: number): string;
  link(entry: NamedEntry, kind: string): string;
}

/** A bar for each entry, divided among kinds. Each part leads to its trials. */
export function Shares({ entries, kinds, amount, whole, caption, link }: Props): VNode {
  const used = kinds.filter(({ id }) => entries.some((entry) => amount(entry, id) > 0));
  return (
    <>
      <div class="shares">
        {entries.map((entry) => {
          const parts = used
            .map((kind) => ({ ...kind, size: amount(entry, kind.id) }))
            .filter(({ size }) => size > 0);
          const total = parts.reduce((sum, { size }) => sum + size, 0);
          const full = whole?.(entry) ?? total;
          return (
            <div key={entry.key}>
              <EntryName entry={entry} />
              <div class="stack">
                {parts.map(({ id, name, tone, size }) => (
                  <a
                    key={id}
                    class={tone}
                    href={link(entry, id)}
                    style={{ flexGrow: String(size / full) }}
                    title={`${name}: ${percent(size / full)}`}
                    aria-label={`${name}: ${percent(size / full)}`}
                  >
                    {size / full >= 0.14 && percent(size / full)}
                  </a>
                ))}
              </div>
              <small>{caption(entry, total)}</small>
            </div>
          );
        })}
      </div>
      <dl class="key">
        {used.map(({ id, name, meaning, tone }) => (
          <div key={id} class={tone}>
            <dt>{name}</dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
    </>
  );
}
