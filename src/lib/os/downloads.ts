import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Dataset } from "../../core/dataset.ts";
import { digestOf } from "../digest.ts";
import { parseJson } from "../parse/json.ts";
import { cacheRoot } from "./cache.ts";

export const AREA = "datasets";
export const RECEIPT = "download.json";
export const CONTENT = "content";

/** What was fetched. */
export interface DownloadRecord {
  /** The commit, where the host named the one that a branch came to. */
  revision: string;
  sha256: string;
  bytes: number;
  /** Whether the hash matched a checksum that Holdout or the host knew beforehand. */
  verified: boolean;
}

export interface Download extends DownloadRecord {
  /** The file or folder with the tasks. */
  path: string;
}

/** The name of a download's folder in the cache. Dataset names for the same data share one. */
export function downloadKey({ host, repository, revision, fetches, path }: Dataset): string {
  const digest = digestOf([host, repository, revision, fetches === "file" ? path : null]);
  return `${basename(repository)}-${digest.slice(0, 12)}`;
}

export function findDownload(dataset: Dataset): Download | undefined {
  const folder = join(cacheRoot(), AREA, downloadKey(dataset));
  const [receipt, path] = [join(folder, RECEIPT), join(folder, CONTENT, dataset.path)];
  if (!existsSync(receipt) || !existsSync(path)) return undefined;
  const found = parseJson(readFileSync(receipt, "utf8")) as DownloadRecord | undefined;
  return found && { ...found, path };
}
