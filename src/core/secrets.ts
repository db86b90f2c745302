import type { Bytes } from "./files.ts";

const MASK = Buffer.from("[masked]");

/** Anything shorter would match ordinary text, and protects nothing. */
export const SHORTEST_SECRET = 8;

export function isSecretName(variable: string): boolean {
  return /KEY|TOKEN|SECRET|PASSW|CREDENTIAL/i.test(variable);
}

/** How many of the last bytes of `data` could be the start of `needle`. */
export function partialMatchLength(data: Buffer, needle: Buffer): number {
  for (let length = Math.min(needle.length - 1, data.length); length > 0; length--) {
    const start = data.length - length;
    if (data[start] === needle[0] && needle.compare(data, start, data.length, 0, length) === 0) return length;
  }
  return 0;
}

export interface MaskingStream {
  push(chunk: Buffer): Buffer;
  flush(): Buffer;
}

/** Masks known values, whatever their shape, also where one is split between chunks. */
export class Secrets {
  readonly #texts: string[];
  readonly #values: Buffer[];

  constructor(values: Iterable<string> = []) {
    this.#texts = [...new Set(values)]
      .filter((value) => value.length >= SHORTEST_SECRET)
      .sort((a, b) => b.length - a.length);
    this.#values = this.#texts.map((value) => Buffer.from(value));
  }

  with(more: string[]): Secrets {
    return new Secrets([...this.#texts, ...more]);
  }

  mask(data: Buffer): Buffer {
    return this.#values.reduce(replaceAll, data);
  }

  maskText(text: string): string {
    return this.mask(Buffer.from(text)).toString();
  }

  /** A copy of a JSON value, with all its texts masked. */
  maskIn<Value>(value: Value): Value {
    const json = JSON.stringify(value);
    // Half a surrogate pair, as a cut text may end in, is mended by masking too.
    const isClean =
      !json.includes("\\ud") && !this.#texts.some((text) => json.includes(JSON.stringify(text).slice(1, -1)));
    return JSON.parse(
      json,
      isClean ? undefined : (_key, item) => (typeof item === "string" ? this.maskText(item) : item),
    );
  }

  stream(): MaskingStream {
    let held: Buffer = Buffer.alloc(0);
    return {
      push: (chunk) => {
        const data = this.mask(held.length > 0 ? Buffer.concat([held, chunk]) : chunk);
        const ready =
          data.length - Math.max(0, ...this.#values.map((value) => partialMatchLength(data, value)));
        held = data.subarray(ready);
        return data.subarray(0, ready);
      },
      flush: () => held,
    };
  }

  async *maskAll(chunks: Bytes): AsyncIterable<Buffer> {
    const stream = this.stream();
    for await (const chunk of chunks) yield stream.push(chunk);
    yield stream.flush();
  }
}

function replaceAll(data: Buffer, secret: Buffer): Buffer {
  const parts: Buffer[] = [];
  let from = 0;
  for (let at = data.indexOf(secret); at >= 0; at = data.indexOf(secret, from)) {
    parts.push(data.subarray(from, at), MASK);
    from = at + secret.length;
  }
  return from === 0 ? data : Buffer.concat([...parts, data.subarray(from)]);
}
