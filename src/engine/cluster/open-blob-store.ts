import { assertPeers } from "../../lib/os/peers.ts";
import type { Depot } from "./blob-store.ts";
import { FolderDepot } from "./folder-blob-store.ts";

/** `address` is a run folder's full path, or `s3://BUCKET/PREFIX`. */
export async function openDepot(address: string): Promise<Depot> {
  if (!address.startsWith("s3://")) return new FolderDepot(address);
  assertPeers("@aws-sdk/", "Storage in S3");
  return new (await import("./s3-blob-store.ts")).S3Depot(address);
}
