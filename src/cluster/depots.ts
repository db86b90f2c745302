import { assertPeers } from "../machine/peers.ts";
import type { Depot } from "./depot.ts";
import { FolderDepot } from "./folder-depot.ts";

/** `address` is a run folder's full path, or `s3://BUCKET/PREFIX`. */
export async function openDepot(address: string): Promise<Depot> {
  if (!address.startsWith("s3://")) return new FolderDepot(address);
  assertPeers("@aws-sdk/", "Storage in S3");
  return new (await import("./s3-depot.ts")).S3Depot(address);
}
