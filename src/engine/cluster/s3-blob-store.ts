import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  DeleteObjectsCommand,
  GetObjectCommand,
  HeadObjectCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
  type S3ServiceException,
  UploadPartCommand,
} from "@aws-sdk/client-s3";
import { messageOf } from "../../core/errors.ts";
import type { Bytes } from "../../core/files.ts";
import { type BlobStore, keysOf, parseBucket, StorageFailure } from "./blob-store.ts";

/** Each request's body is held in memory, since the client can send a buffer again and a stream it cannot. */
const PART = 16 * 2 ** 20;
const MOST_DELETED_AT_ONCE = 1000;

/** A prefix in a bucket that one job has to itself. The server and the keys come from AWS's usual variables. */
export class S3BlobStore implements BlobStore {
  readonly isRunFolder = false;
  readonly #client: S3Client;
  readonly #address: string;
  readonly #bucket: string;
  readonly #prefix: string;

  constructor(address: string) {
    const { bucket, prefix } = parseBucket(address);
    const { AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
    const isOwnServer = Boolean(AWS_ENDPOINT_URL_S3 || AWS_ENDPOINT_URL);
    [this.#address, this.#bucket, this.#prefix] = [address, bucket, prefix];
    // It would advise every command on which Node its later versions need.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    this.#client = new S3Client({
      // Other servers have no regions, no name for each bucket, and often not AWS's newer checksums.
      region: AWS_REGION || AWS_DEFAULT_REGION || (isOwnServer ? "us-east-1" : undefined),
      forcePathStyle: isOwnServer,
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
      maxAttempts: 8,
      requestHandler: { connectionTimeout: 30_000, socketTimeout: 120_000 },
    });
  }

  put(key: string, content: Buffer | { file: string }): Promise<void> {
    return this.#ask(async () => {
      if ("file" in content && (await stat(content.file)).size > PART)
        return this.#putInParts(key, content.file);
      const body = "file" in content ? await readFile(content.file) : content;
      await this.#client.send(new PutObjectCommand({ ...this.#place(key), Body: body }));
    });
  }

  async get(key: string): Promise<Bytes | undefined> {
    const found = await this.#ask(() =>
      this.#client.send(new GetObjectCommand(this.#place(key))).catch(ifMissing),
    );
    return found && this.#read(found.Body as Bytes);
  }

  async has(key: string): Promise<boolean> {
    return Boolean(
      await this.#ask(() => this.#client.send(new HeadObjectCommand(this.#place(key))).catch(ifMissing)),
    );
  }

  list(folder: string): Promise<string[]> {
    const prefix = this.#prefix + (folder && `${folder}/`);
    return this.#ask(async () => {
      const keys: string[] = [];
      for await (const page of paginateListObjectsV2(
        { client: this.#client },
        { Bucket: this.#bucket, Prefix: prefix },
      ))
        keys.push(...(page.Contents ?? []).map(({ Key = "" }) => Key.slice(prefix.length)));
      return keys.filter((key) => key && !key.endsWith("/"));
    });
  }

  async remove(key: string): Promise<void> {
    await this.#ask(() => this.#client.send(new DeleteObjectCommand(this.#place(key))));
  }

  async clear(job: string): Promise<void> {
    const names = await this.list("");
    // One wrong answer about the manifest must not cost a running job its results.
    if (names.includes(keysOf(job).job)) return;
    const keys = names.map((key) => ({ Key: this.#prefix + key }));
    while (keys.length > 0) {
      const batch = { Objects: keys.splice(0, MOST_DELETED_AT_ONCE), Quiet: true };
      await this.#ask(async () => {
        // The answer is 200 even if no key was deleted.
        const { Errors: [first] = [] } = await this.#client.send(
          new DeleteObjectsCommand({ Bucket: this.#bucket, Delete: batch }),
        );
        if (first) throw new Error(`${first.Key} cannot be deleted: ${first.Message ?? first.Code}`);
      });
    }
  }

  async #putInParts(key: string, file: string): Promise<void> {
    const { UploadId } = await this.#client.send(new CreateMultipartUploadCommand(this.#place(key)));
    const upload = { ...this.#place(key), UploadId };
    const parts: { PartNumber: number; ETag?: string }[] = [];
    try {
      for await (const body of createReadStream(file, { highWaterMark: PART })) {
        const number = { PartNumber: parts.length + 1 };
        const { ETag } = await this.#client.send(new UploadPartCommand({ ...upload, ...number, Body: body }));
        parts.push({ ...number, ETag });
      }
      await this.#client.send(
        new CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts: parts } }),
      );
    } catch (error) {
      // The parts of an unfinished upload are in no listing, and are billed until it is aborted.
      await this.#client.send(new AbortMultipartUploadCommand(upload)).catch(() => {});
      throw error;
    }
  }

  async *#read(body: Bytes): AsyncIterable<Buffer> {
    try {
      yield* body;
    } catch (error) {
      throw this.#failure(error);
    }
  }

  #place(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key: this.#prefix + key };
  }

  async #ask<Value>(request: () => Promise<Value>): Promise<Value> {
    try {
      return await request();
    } catch (error) {
      throw this.#failure(error);
    }
  }

  #failure(error: unknown): StorageFailure {
    const { code, $metadata } = error as NodeJS.ErrnoException & Partial<S3ServiceException>;
    // A request that was sent and got no answer has no status.
    const status = $metadata ? ($metadata.httpStatusCode ?? 500) : 0;
    return new StorageFailure(
      `${this.#address}: the storage fails (${messageOf(error) || code}). Check that the bucket exists, and AWS_ENDPOINT_URL, AWS_REGION and the AWS keys`,
      status >= 500 || status === 429,
    );
  }
}

function ifMissing(error: Error): undefined {
  if (error.name === "NoSuchKey" || error.name === "NotFound") return undefined;
  throw error;
}
