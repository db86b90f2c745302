import {
  createReadStream,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type { Benchmark } from "../core/benchmark.ts";
import { type Dataset, SAMPLE } from "../core/dataset.ts";
import { gatherProblems, InputError, isStopRun, messageOf } from "../core/errors.ts";
import { cacheArea, cachedFolder } from "../lib/os/cache.ts";
import {
  AREA,
  CONTENT,
  type Download,
  type DownloadRecord,
  downloadKey,
  findDownload,
  RECEIPT,
} from "../lib/os/downloads.ts";
import { contentDigest, readChunks } from "../lib/os/folders.ts";
import { isAbandoned, ownedName } from "../lib/os/process-owner.ts";
import { PermanentFailure, transfer } from "../lib/os/transfer.ts";
import { unpackRepository } from "../lib/os/unpack.ts";
import { isFile } from "../lib/parse/text-file.ts";
import { quietly } from "../lib/quietly.ts";
import { didYouMean } from "../lib/text/spelling.ts";
import { type DatasetEntry, datasetsOf, findDataset } from "./names.ts";
import { BENCHMARKS } from "./registry.ts";

export interface DownloadOptions {
  /** Whose datasets may be named. The built-in ones when absent. */
  benchmarks?: readonly Benchmark[];
  /** Takes the place of the publisher's scheme and host. */
  mirror?: string;
  /** Fetches again what is there. */
  force?: boolean;
  onProgress?(name: string, bytes: number, total: number | null): void;
  signal?: AbortSignal;
}

export interface DownloadReport {
  format: 1;
  datasets: (Download & { name: string; fetched: boolean })[];
  /** For each dataset that did not arrive: the address, the cause and the fix. */
  errors: string[];
}

/** The download is complete but is not the dataset, so there is nothing to resume. */
class WrongContent extends Error {}

/** Fetches datasets into the cache, where `run` finds them by name. One that fails does not stop the others. */
export async function download(names: string[], options: DownloadOptions = {}): Promise<DownloadReport> {
  const wanted = await gatherProblems(new Set(names), (name) => {
    const offer = offerOf(name, options.benchmarks ?? BENCHMARKS);
    return { name, offer, url: addressOf(offer.dataset, options.mirror) };
  });
  const report: DownloadReport = { format: 1, datasets: [], errors: [] };
  for (const { name, offer, url } of wanted) {
    const fetched = Boolean(options.force) || !(await isIntact(offer.dataset));
    try {
      if (fetched) await fetchDataset(offer, url, options);
      report.datasets.push({ name, ...(findDownload(offer.dataset) as Download), fetched });
    } catch (error) {
      if (error instanceof InputError) throw error;
      const cause = options.signal?.aborted ? "it was stopped" : messageOf(error);
      report.errors.push(
        `${name}: could not fetch ${url}: ${cause}. ${wayOutOf(error)}, or give "holdout run" your own copy.`,
      );
      if (options.signal?.aborted) break;
    }
  }
  return report;
}

function wayOutOf(error: unknown): string {
  if (error instanceof WrongContent) return "Nothing was kept. Try a --mirror";
  return error instanceof PermanentFailure
    ? "Check the revision and any mirror"
    : "Repeat the command to go on";
}

function offerOf(name: string, benchmarks: readonly Benchmark[]): DatasetEntry {
  const offer = findDataset(name, benchmarks);
  if (offer?.dataset.revision === SAMPLE)
    throw new InputError(`${name}: a sample is not downloaded. Leave out @${SAMPLE}.`);
  if (offer) return offer;
  const known = datasetsOf(benchmarks).map(({ dataset }) => dataset.name);
  throw new InputError(
    `${name}: there is no such dataset.${didYouMean(name, known)} Choose one of ${known.join(", ")}.`,
  );
}

function addressOf(
  { host, repository, revision, fetches, path }: Dataset,
  given: string | undefined,
): string {
  const { HOLDOUT_MIRROR, HF_ENDPOINT } = process.env;
  const mirror = given || HOLDOUT_MIRROR || (host === "huggingface" && HF_ENDPOINT) || undefined;
  if (mirror && !(/^https?:\/\/[^@]+$/.test(mirror) && URL.canParse(mirror)))
    throw new InputError(
      `The mirror must be an address with no login, such as https://mirror.example.com. Check --mirror, HOLDOUT_MIRROR and HF_ENDPOINT.`,
    );
  const at = (origin: string, rest: string): string => `${mirror?.replace(/\/+$/, "") ?? origin}/${rest}`;
  if (host === "huggingface")
    return at("https://huggingface.co", `datasets/${repository}/resolve/${revision}/${path}`);
  return fetches === "file"
    ? at("https://raw.githubusercontent.com", `${repository}/${revision}/${path}`)
    : at("https://codeload.github.com", `${repository}/tar.gz/${revision}`);
}

async function isIntact(dataset: Dataset): Promise<boolean> {
  const found = findDownload(dataset);
  return found !== undefined && (!isFile(found.path) || (await hashOf(found.path)) === found.sha256);
}

async function fetchDataset(
  offer: DatasetEntry,
  url: string,
  { onProgress, signal }: DownloadOptions,
): Promise<void> {
  const { dataset } = offer;
  const key = downloadKey(dataset);
  await withPart(key, async (file) => {
    const headers = await transfer({
      url,
      file,
      signal,
      isImmutable: dataset.fetches === "file" && /^[0-9a-f]{40}$/.test(dataset.revision),
      onProgress: (bytes, total) => onProgress?.(dataset.name, bytes, total),
    });
    const draft = join(dirname(file), "draft");
    await layOut(offer, file, headers, draft);
    // The old download is removed only once the new one is complete.
    rmSync(join(cacheArea(AREA), key), { recursive: true, force: true });
    await cachedFolder(AREA, key, async (folder) => renameSync(draft, folder));
  });
}

/**
 * Resumes an earlier partial download. A rename claims it, so that only one process can. After a failure it is left
 * for the next try.
 */
async function withPart(key: string, use: (file: string) => Promise<void>): Promise<void> {
  const area = cacheArea(AREA);
  const free = `${key}.part`;
  const own = join(area, `${free}-${ownedName()}`);
  const left = readdirSync(area).find(
    (name) => name === free || (name.startsWith(free) && isAbandoned(name.slice(free.length))),
  );
  if (left) quietly(() => renameSync(join(area, left), own));
  mkdirSync(own, { recursive: true });
  try {
    await use(join(own, "data"));
  } catch (error) {
    if (!(error instanceof WrongContent)) quietly(() => renameSync(own, join(area, free)));
    throw error;
  } finally {
    rmSync(own, { recursive: true, force: true });
  }
}

/** Makes the download's folder from what arrived, and checks it. */
async function layOut(
  { benchmark, dataset }: DatasetEntry,
  file: string,
  headers: Headers,
  folder: string,
): Promise<void> {
  const path = join(folder, CONTENT, dataset.path);
  const bytes = statSync(file).size;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(dirname(path), { recursive: true });
  if (dataset.fetches === "file") renameSync(file, path);
  else {
    await unpackRepository(createReadStream(file), join(folder, CONTENT)).catch((error) => {
      throw isStopRun(error)
        ? error
        : new WrongContent(`the archive cannot be unpacked (${messageOf(error)})`);
    });
  }
  if (!existsSync(path)) throw new WrongContent(`the archive has no ${dataset.path}`);

  const sha256 = await hashOf(isFile(path) ? path : file);
  // Hugging Face names a large file by its SHA-256.
  const expected = dataset.sha256 ?? /^"?([0-9a-f]{64})"?$/.exec(headers.get("x-linked-etag") ?? "")?.[1];
  if (expected && sha256 !== expected)
    throw new WrongContent(`its SHA-256 is ${sha256}, and should be ${expected}`);
  if (!expected && isFile(path) && !(await benchmark.recognises(path).catch(() => false)))
    throw new WrongContent(
      `what arrived is not in the format of ${benchmark.name}, and may be a proxy's or a login page`,
    );
  const revision = /^[0-9a-f]{40}$/.exec(headers.get("x-repo-commit") ?? "")?.[0] ?? dataset.revision;
  const receipt: DownloadRecord = { revision, sha256, bytes, verified: expected !== undefined };
  writeFileSync(join(folder, RECEIPT), `${JSON.stringify(receipt, null, 2)}\n`);
}

function hashOf(path: string): Promise<string> {
  return contentDigest(readChunks(path));
}
