import type { Bytes } from "../../core/files.ts";

/** How many of the last bytes of `data` could be the start of `needle`. */
export function partialMatchLength(data: Buffer, needle: Buffer): number {
  for (let length = Math.min(needle.length - 1, data.length); length > 0; length--) {
    const start = data.length - length;
    if (data[start] === needle[0] && needle.compare(data, start, data.length, 0, length) === 0) return length;
  }
  return 0;
}

export interface ReplacingStream {
  push(chunk: Buffer): Buffer;
  flush(): Buffer;
}

/** Replaces texts in one pass, also where one is split between chunks. Of two that begin together, the first listed wins. */
export class Replacer {
  readonly #rules: { needle: Buffer; replace(): string }[];

  constructor(rules: (readonly [text: string, replace: () => string])[]) {
    this.#rules = rules.map(([text, replace]) => ({ needle: Buffer.from(text), replace }));
  }

  replace(data: Buffer): Buffer {
    return this.#replaceBefore(data, data.length).done;
  }

  stream(): ReplacingStream {
    let held: Buffer = Buffer.alloc(0);
    return {
      push: (chunk) => {
        const data = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
        const undecided = Math.max(0, ...this.#rules.map(({ needle }) => partialMatchLength(data, needle)));
        const { done, rest } = this.#replaceBefore(data, data.length - undecided);
        held = rest;
        return done;
      },
      flush: () => this.replace(held),
    };
  }

  async *replaceAll(chunks: Bytes): AsyncIterable<Buffer> {
    const stream = this.stream();
    for await (const chunk of chunks) yield stream.push(chunk);
    yield stream.flush();
  }

  #replaceBefore(data: Buffer, limit: number): { done: Buffer; rest: Buffer } {
    const parts: Buffer[] = [];
    let matches = this.#rules.map((rule) => ({ ...rule, at: data.indexOf(rule.needle) }));
    let from = 0;
    for (;;) {
      for (const match of matches)
        if (match.at >= 0 && match.at < from) match.at = data.indexOf(match.needle, from);
      matches = matches.filter(({ at }) => at >= 0 && at < limit);
      if (matches.length === 0) break;
      const first = matches.reduce((best, match) => (match.at < best.at ? match : best));
      parts.push(data.subarray(from, first.at), Buffer.from(first.replace()));
      from = first.at + first.needle.length;
    }
    const end = Math.max(from, limit);
    const last = data.subarray(from, end);
    return { done: parts.length > 0 ? Buffer.concat([...parts, last]) : last, rest: data.subarray(end) };
  }
}
