import { createWriteStream, existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError, isStopRun, messageOf } from "../../core/errors.ts";
import { proxiedFetch } from "./network.ts";

const TRIES = 4;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 60_000;
const SILENCE_MS = 60_000;
const MOST_REDIRECTS = 10;

export interface Transfer {
  url: string;
  /** The file to fill. What it holds already is kept, if the server can continue from there. */
  file: string;
  /** Whether the address always gives the same bytes. Otherwise only the server's ETag can tell. */
  isImmutable: boolean;
  /** Sent to the origin of `url`, and to no other that it redirects to. */
  credentials?: Record<string, string>;
  onProgress?(bytes: number, total: number | null): void;
  signal?: AbortSignal;
}

/** An answer that asking again would not change. */
export class PermanentFailure extends Error {}

class TemporaryFailure extends Error {
  readonly waitMs: number;

  constructor({ status, headers }: Response) {
    super(`the server answered ${status}`);
    this.waitMs = Math.min(Number(headers.get("retry-after")) * 1000 || 0, LONGEST_WAIT_MS);
  }
}

/** Fetches into a file, going on after a dropped connection. Resolves to the headers of the first answer, before any redirect. */
export async function transfer(job: Transfer): Promise<Headers> {
  let furthest = sizeOf(job.file);
  for (let failures = 0; ; ) {
    try {
      return await transferOnce(job);
    } catch (error) {
      job.signal?.throwIfAborted();
      failures = sizeOf(job.file) > furthest ? 0 : failures + 1;
      furthest = Math.max(furthest, sizeOf(job.file));
      if (error instanceof PermanentFailure || error instanceof InputError) throw error;
      if (isStopRun(error) || failures === TRIES)
        throw new Error(messageOf((error as Error).cause ?? error) || messageOf(error));
      const asked = error instanceof TemporaryFailure ? error.waitMs : 0;
      await sleep(Math.max(asked, FIRST_WAIT_MS * failures ** 2), undefined, { signal: job.signal });
    }
  }
}

async function transferOnce(job: Transfer): Promise<Headers> {
  const { url, file, isImmutable, credentials, onProgress, signal } = job;
  const tagFile = `${file}.etag`;
  const tag = existsSync(tagFile) ? readFileSync(tagFile, "utf8") : "";
  const held = tag || isImmutable ? sizeOf(file) : 0;
  const stop = new AbortController();
  const silence = setTimeout(() => stop.abort(new Error("the server fell silent")), SILENCE_MS);
  const abort = (): void => stop.abort();
  signal?.addEventListener("abort", abort);
  try {
    // A range counts bytes as they are sent, so they must not be compressed on the way.
    const headers = {
      "accept-encoding": "identity",
      ...(held > 0 && { range: `bytes=${held}-`, ...(tag && { "if-range": tag }) }),
    };
    const { first, last } = await follow(url, { headers, signal: stop.signal }, credentials);
    const goesOn = last.status === 206;
    if (last.status === 416 || (goesOn && !last.headers.get("content-range")?.startsWith(`bytes ${held}-`))) {
      rmSync(file, { force: true });
      throw new Error("the server cannot go on from where the last try ended");
    }
    if (last.status >= 500 || last.status === 429 || last.status === 408) throw new TemporaryFailure(last);
    if (!last.ok || !last.body) throw new PermanentFailure(`the server answered ${last.status}`);
    if (!goesOn) {
      rmSync(file, { force: true });
      writeFileSync(tagFile, last.headers.get("etag")?.replace(/^W\/.*/, "") ?? "");
    }

    let bytes = goesOn ? held : 0;
    const length = Number(last.headers.get("content-length"));
    const total = length > 0 ? bytes + length : null;
    const counted = async function* (chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
      for await (const chunk of chunks) {
        silence.refresh();
        yield chunk;
        bytes += chunk.length;
        onProgress?.(bytes, total);
      }
    };
    await pipeline(counted(last.body), createWriteStream(file, { flags: "a" }));
    return first.headers;
  } finally {
    clearTimeout(silence);
    signal?.removeEventListener("abort", abort);
    stop.abort();
  }
}

async function follow(
  url: string,
  init: RequestInit,
  credentials: Transfer["credentials"],
): Promise<{ first: Response; last: Response }> {
  const ask = (address: string | URL): Promise<Response> => {
    const own = new URL(address).origin === new URL(url).origin ? credentials : {};
    return proxiedFetch(address, { ...init, headers: { ...init.headers, ...own }, redirect: "manual" });
  };
  const first = await ask(url);
  let last = first;
  for (let hops = 0; last.status >= 300 && last.status < 400 && last.headers.has("location"); hops++) {
    if (hops === MOST_REDIRECTS) throw new PermanentFailure("the server redirects in a circle");
    await last.body?.cancel();
    last = await ask(new URL(last.headers.get("location") ?? "", last.url));
  }
  return { first, last };
}

function sizeOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.size ?? 0;
}
