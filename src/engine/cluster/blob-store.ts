import { InputError } from "../../core/errors.ts";
import type { Bytes } from "../../core/files.ts";
import { gather } from "../../lib/streams.ts";
import { workerPool } from "../../lib/worker-pool.ts";

/** The storage that a client and its workers share. A value appears whole or not at all. */
export interface BlobStore {
  put(key: string, content: Buffer | { file: string }): Promise<void>;
  /** `undefined` where there is no such key. */
  get(key: string): Promise<Bytes | undefined>;
  has(key: string): Promise<boolean>;
  /** The keys below a folder, named from there. */
  list(folder: string): Promise<string[]>;
  remove(key: string): Promise<void>;
  /** Removes what is left of a job whose manifest has been removed. */
  clear(job: string): Promise<void>;
  /** Whether its objects are the run folder's own. */
  readonly isRunFolder: boolean;
}

/** A request to the storage server failed. */
export class StorageFailure extends Error {
  /** Whether the server was down or out of reach, as opposed to refusing the request. */
  readonly isOutage: boolean;

  constructor(message: string, isOutage: boolean) {
    super(message);
    this.isOutage = isOutage;
  }
}

/** The part of a run folder, or of a bucket, that holds jobs. */
export const JOBS = "cluster";

/** Where each thing of a job is. Objects lie as in a run folder, so that a shared one needs no copy. */
export function keysOf(job: string) {
  const root = `${JOBS}/${job}`;
  return {
    root,
    job: `${root}/job.json`,
    items: (page: number): string => `${root}/orders/${page}.jsonl`,
    task: (digest: string): string => `${root}/tasks/${digest}.json`,
    folder: (digest: string): string => `${root}/folders/${digest}.tar.gz`,
    logs: `${root}/logs`,
    /** A key with the trial's name exists here while its log has entries that the client has not read. */
    inbox: `${root}/inbox`,
    /** Each worker's latest heartbeat. */
    heartbeats: `${root}/heartbeats`,
    /** Why no more trials should start. */
    stopKey: `${root}/halt.json`,
  } as const;
}

export function objectKey(blob: string): string {
  return `objects/${blob.slice(0, 2)}/${blob.slice(2)}`;
}

export async function getJson<Value>(blobStore: BlobStore, key: string): Promise<Value | undefined> {
  const content = await blobStore.get(key);
  return content && JSON.parse(String(await gather(content)));
}

export function putJson(blobStore: BlobStore, key: string, value: unknown): Promise<void> {
  return blobStore.put(key, Buffer.from(JSON.stringify(value)));
}

/** The bucket and the prefix of an `s3://` address. Throws if it is none. */
export function parseBucket(address: string): { bucket: string; prefix: string } {
  const [, bucket, path = ""] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/.exec(address) ?? [];
  if (bucket) return { bucket, prefix: path.replace(/([^/])$/, "$1/") };
  throw new InputError(
    `--store ${address}: this is not a bucket's address. Write s3://BUCKET/PREFIX, with the server in AWS_ENDPOINT_URL, or drop the flag to share the run folder.`,
  );
}

const AT_ONCE = 16;

/** Does the same to many keys, a few at a time. */
export async function forEachKey<Item>(
  items: Iterable<Item>,
  act: (item: Item) => Promise<unknown>,
): Promise<void> {
  await workerPool(items, AT_ONCE, act);
}
