import {
  createReadStream,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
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
import { fetchPackages } from "./harbor/packages.ts";
import { registryAddress, registryDataset } from "./harbor/registry.ts";
import { huggingFaceToken } from "./hugging-face-token.ts";
import { datasetsOf, findDataset } from "./names.ts";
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
  /** The same, for files that a dataset can run without. */
  warnings: string[];
}

/** A dataset, with where it is fetched from. */
interface Wanted {
  dataset: Dataset;
  /** Tells whether a file that has no checksum is the dataset. */
  benchmark?: Benchmark;
  url: string;
  /** Whether it comes from Hugging Face or from HF_ENDPOINT. No other mirror gets the user's token. */
  takesToken: boolean;
}

/** The download is complete but is not the dataset, so there is nothing to resume. */
class WrongContent extends Error {}

/** Fetches datasets into the cache, where `run` finds them by name. One that fails does not stop the others. */
export async function download(names: string[], options: DownloadOptions = {}): Promise<DownloadReport> {
  const wanted = await gatherProblems(new Set(names), (name) => {
    const offer = offerOf(name, options.benchmarks ?? BENCHMARKS);
    return { name, ...offer, ...addressOf(offer.dataset, options.mirror) };
  });
  const report: DownloadReport = { format: 1, datasets: [], errors: [], warnings: [] };
  for (const { name, ...each } of wanted) {
    const { fetched, failure } = await ensureFetched(each, options);
    if (failure) report.errors.push(`${name}: ${failure}, or give "holdout run" your own copy.`);
    else report.datasets.push({ name, ...(findDownload(each.dataset) as Download), fetched });
    const { companion } = each.dataset;
    if (companion && !failure) {
      const { failure } = await ensureFetched(
        { dataset: companion, ...addressOf(companion, options.mirror) },
        options,
      );
      if (failure)
        report.warnings.push(`${companion.name}: ${failure}. Until then, ${name} runs without them.`);
    }
    if (options.signal?.aborted) break;
  }
  return report;
}

async function ensureFetched(
  wanted: Wanted,
  options: DownloadOptions,
): Promise<{ fetched: boolean; failure?: string }> {
  if (!options.force && (await isIntact(wanted.dataset))) return { fetched: false };
  try {
    await (wanted.dataset.host === "harbor" ? fetchFromRegistry : fetchDataset)(wanted, options);
    return { fetched: true };
  } catch (error) {
    if (error instanceof InputError) throw error;
    const cause = options.signal?.aborted ? "it was stopped" : messageOf(error);
    return { fetched: false, failure: `could not fetch ${wanted.url}: ${cause}. ${wayOutOf(error, wanted)}` };
  }
}

function wayOutOf(error: unknown, { dataset, takesToken }: Wanted): string {
  if (error instanceof WrongContent) return "Nothing was kept. Try a --mirror";
  if (!(error instanceof PermanentFailure)) return "Repeat the command to go on";
  if (dataset.host === "harbor") return "Check the name, the revision and any mirror";
  if (dataset.host !== "huggingface" || !/\b40[13]\b/.test(error.message))
    return "Check the revision and any mirror";
  if (!takesToken) return "A mirror gets no token. If this one needs yours, name it in HF_ENDPOINT instead";
  const token = huggingFaceToken() ? "check that your token may read it" : "set HF_TOKEN";
  return `The dataset may be gated. Accept its terms at https://huggingface.co/datasets/${dataset.repository} and ${token}`;
}

function offerOf(name: string, benchmarks: readonly Benchmark[]): Pick<Wanted, "dataset" | "benchmark"> {
  const offer = findDataset(name, benchmarks);
  if (offer?.dataset.revision === SAMPLE)
    throw new InputError(`${name}: a sample is not downloaded. Leave out @${SAMPLE}.`);
  if (offer) return offer;
  const dataset = registryDataset(name);
  if (dataset) return { dataset };
  const known = datasetsOf(benchmarks).map(({ dataset }) => dataset.name);
  throw new InputError(
    `${name}: there is no such dataset.${didYouMean(name, known)} Choose one of ${known.join(", ")}, or an ORG/NAME in Harbor's registry.`,
  );
}

function addressOf(
  { host, repository, revision, fetches, path }: Dataset,
  given: string | undefined,
): Pick<Wanted, "url" | "takesToken"> {
  const { HOLDOUT_MIRROR, HF_ENDPOINT } = process.env;
  const own = { huggingface: HF_ENDPOINT, harbor: registryAddress(), github: undefined }[host];
  const mirror = given || HOLDOUT_MIRROR || own || undefined;
  if (mirror && !(/^https?:\/\/[^@]+$/.test(mirror) && URL.canParse(mirror)))
    throw new InputError(
      `The mirror must be an address with no login, such as https://mirror.example.com. Check --mirror, HOLDOUT_MIRROR, HF_ENDPOINT and HARBOR_SUPABASE_URL.`,
    );
  const [origin, rest] = {
    huggingface: ["https://huggingface.co", `/datasets/${repository}/resolve/${revision}/${path}`],
    harbor: [registryAddress(), ""],
    github:
      fetches === "file"
        ? ["https://raw.githubusercontent.com", `/${repository}/${revision}/${path}`]
        : ["https://codeload.github.com", `/${repository}/tar.gz/${revision}`],
  }[host];
  return {
    url: `${mirror?.replace(/\/+$/, "") ?? origin}${rest}`,
    takesToken: host === "huggingface" && (mirror === undefined || mirror === own),
  };
}

async function isIntact(dataset: Dataset): Promise<boolean> {
  const found = findDownload(dataset);
  return found !== undefined && (!isFile(found.path) || (await hashOf(found.path)) === found.sha256);
}

async function fetchDataset(wanted: Wanted, { onProgress, signal }: DownloadOptions): Promise<void> {
  const { dataset, url, takesToken } = wanted;
  const token = takesToken ? huggingFaceToken() : undefined;
  const key = downloadKey(dataset);
  await withPart(key, async (file) => {
    const headers = await transfer({
      url,
      file,
      signal,
      credentials: token ? { authorization: `Bearer ${token}` } : undefined,
      isImmutable: dataset.fetches === "file" && /^[0-9a-f]{40}$/.test(dataset.revision),
      onProgress: (bytes, total) => onProgress?.(dataset.name, bytes, total),
    });
    const draft = join(dirname(file), "draft");
    await layOut(wanted, file, headers, draft);
    await keep(dataset, async (folder) => renameSync(draft, folder));
  });
}

/** The tasks are kept under their digest, to which a tag only links, so that a run finds them after the tag has moved. */
async function fetchFromRegistry(
  { dataset, url }: Wanted,
  { onProgress, signal }: DownloadOptions,
): Promise<void> {
  await withPart(downloadKey(dataset), async (file) => {
    const draft = join(dirname(file), "draft");
    rmSync(draft, { recursive: true, force: true });
    const receipt = await fetchPackages(dataset, {
      address: url,
      archives: dirname(file),
      target: join(draft, CONTENT, dataset.path),
      onProgress: (bytes) => onProgress?.(dataset.name, bytes, null),
      signal,
    });
    writeReceipt(draft, receipt);
    const pinned = { ...dataset, revision: receipt.revision };
    await keep(pinned, async (folder) => renameSync(draft, folder));
    if (pinned.revision === dataset.revision) return;
    await keep(dataset, async (folder) => {
      symlinkSync(join("..", downloadKey(pinned), CONTENT), join(folder, CONTENT));
      writeReceipt(folder, receipt);
    });
  });
}

/** Called once the new download is complete, since it removes the old one. */
async function keep(dataset: Dataset, fill: (folder: string) => Promise<void>): Promise<void> {
  const key = downloadKey(dataset);
  rmSync(join(cacheArea(AREA), key), { recursive: true, force: true });
  await cachedFolder(AREA, key, fill);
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
  { benchmark, dataset }: Wanted,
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
  if (!expected && benchmark && isFile(path) && !(await benchmark.recognises(path).catch(() => false)))
    throw new WrongContent(
      `what arrived is not in the format of ${benchmark.name}, and may be a proxy's or a login page`,
    );
  const revision = /^[0-9a-f]{40}$/.exec(headers.get("x-repo-commit") ?? "")?.[0] ?? dataset.revision;
  writeReceipt(folder, { revision, sha256, bytes, verified: expected !== undefined });
}

function writeReceipt(folder: string, receipt: DownloadRecord): void {
  writeFileSync(join(folder, RECEIPT), `${JSON.stringify(receipt, null, 2)}\n`);
}

function hashOf(path: string): Promise<string> {
  return contentDigest(readChunks(path));
}
