import type { Bytes } from "../core/files.ts";

export async function gather(bytes: Bytes, mostBytes: number = Number.POSITIVE_INFINITY): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= mostBytes) break;
  }
  return Buffer.concat(chunks, Math.min(size, mostBytes));
}

/** The end of a stream, in bounded memory. */
export class Tail {
  readonly #limit: number;
  #chunks: Buffer[] = [];
  #held = 0;
  #seen = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  readonly push = (chunk: Buffer): void => {
    this.#chunks.push(chunk);
    this.#held += chunk.length;
    this.#seen += chunk.length;
    for (
      let first = this.#chunks[0];
      first && this.#held - first.length >= this.#limit;
      first = this.#chunks[0]
    ) {
      this.#held -= first.length;
      this.#chunks.shift();
    }
  };

  /** The bytes that were kept, after a note of how many were not. */
  bytes(): Buffer {
    const kept = Buffer.concat(this.#chunks).subarray(-this.#limit);
    const cut = this.#seen - kept.length;
    return cut > 0 ? Buffer.concat([Buffer.from(`\n[holdout: ${cut} bytes cut here]\n`), kept]) : kept;
  }

  text(): string {
    return this.bytes().toString();
  }
}

/** The start and the end of a stream, in bounded memory. */
export class Ends {
  readonly #head: Buffer[] = [];
  readonly #tail: Tail;
  #headBytesLeft: number;

  constructor(limit: number) {
    this.#headBytesLeft = limit / 2;
    this.#tail = new Tail(limit / 2);
  }

  readonly push = (chunk: Buffer): void => {
    if (this.#headBytesLeft > 0) this.#head.push(chunk.subarray(0, this.#headBytesLeft));
    if (chunk.length > this.#headBytesLeft) this.#tail.push(chunk.subarray(this.#headBytesLeft));
    this.#headBytesLeft = Math.max(0, this.#headBytesLeft - chunk.length);
  };

  text(): string {
    return Buffer.concat([...this.#head, this.#tail.bytes()]).toString();
  }
}

const LONGEST_LINE = 16 * 2 ** 20;

/** Splits a stream into lines, each with its newline. A line over 16 MiB is dropped whole. */
export class Lines {
  readonly #onLine: (line: Buffer) => void;
  #parts: Buffer[] = [];
  #length = 0;

  constructor(onLine: (line: Buffer) => void) {
    this.#onLine = onLine;
  }

  readonly push = (chunk: Buffer): void => {
    let from = 0;
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, from)) {
      this.#add(chunk.subarray(from, at + 1));
      this.flush();
      from = at + 1;
    }
    this.#add(chunk.subarray(from));
  };

  flush(): void {
    if (this.#length > 0 && this.#length <= LONGEST_LINE) this.#onLine(Buffer.concat(this.#parts));
    this.#parts = [];
    this.#length = 0;
  }

  #add(part: Buffer): void {
    this.#length += part.length;
    if (this.#length <= LONGEST_LINE) this.#parts.push(part);
    else this.#parts = [];
  }
}
