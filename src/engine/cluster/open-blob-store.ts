import { assertPeers } from "../../lib/os/peers.ts";
import type { BlobStore } from "./blob-store.ts";
import { FolderBlobStore } from "./folder-blob-store.ts";

/** `address` is a run folder's full path, or `s3://BUCKET/PREFIX`. */
export async function openBlobStore(address: string): Promise<BlobStore> {
  if (!address.startsWith("s3://")) return new FolderBlobStore(address);
  assertPeers("@aws-sdk/", "Storage in S3");
  return new (await import("./s3-blob-store.ts")).S3BlobStore(address);
}
