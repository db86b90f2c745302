import { realpathSync } from "node:fs";
import type { Benchmark } from "../core/benchmark.ts";
import { type Dataset, type Provenance, SAMPLE } from "../core/dataset.ts";
import { InputError } from "../core/errors.ts";
import { findDownload } from "../lib/os/downloads.ts";
import { registryDataset } from "./harbor/registry.ts";

export interface DatasetEntry {
  benchmark: Benchmark;
  dataset: Dataset;
}

/** Where a name's tasks are on this machine. */
export interface Located {
  /** Absent where each task is recognised from its content. */
  benchmark?: Benchmark;
  dataset: Dataset;
  path: string;
  provenance: Provenance;
  /** The name with its revision, which means the same after a download or an upgrade. */
  pinned: string;
}

export function datasetsOf(benchmarks: readonly Benchmark[]): DatasetEntry[] {
  return benchmarks.flatMap(
    (benchmark) => benchmark.datasets?.map((dataset) => ({ benchmark, dataset })) ?? [],
  );
}

/** What `NAME` or `NAME@REVISION` stands for. */
export function findDataset(text: string, benchmarks: readonly Benchmark[]): DatasetEntry | undefined {
  const [, name, revision] = /^([^@]+)(?:@(\w[\w.-]*))?$/.exec(text) ?? [];
  const offer = datasetsOf(benchmarks).find(({ dataset }) => dataset.name === name);
  if (!offer || !revision || revision === offer.dataset.revision) return offer;
  return { ...offer, dataset: { ...offer.dataset, revision, sha256: undefined } };
}

/** A name in Harbor's registry looks like a path, so it stands for a dataset only once that is downloaded. */
export function locateInRegistry(text: string): Located | undefined {
  const dataset = registryDataset(text);
  const download = dataset && findDownload(dataset);
  if (!download) return undefined;
  const { name } = dataset;
  const { revision, sha256 } = download;
  return {
    dataset,
    path: realpathSync(download.path),
    provenance: { name, revision, sha256 },
    pinned: `${name}@${revision}`,
  };
}

/** The download, or else the sample, unless a revision was asked for. */
export function locate(text: string, offer: DatasetEntry): Located {
  const { name, revision, sample } = offer.dataset;
  const download = findDownload(offer.dataset);
  if (download) {
    const provenance = { name, revision: download.revision, sha256: download.sha256 };
    return { ...offer, path: download.path, provenance, pinned: `${name}@${revision}` };
  }
  if (sample && (text === name || revision === SAMPLE))
    return {
      ...offer,
      path: sample,
      provenance: { name, revision: SAMPLE, sha256: null },
      pinned: `${name}@${SAMPLE}`,
    };
  throw new InputError(
    revision === SAMPLE
      ? `${text}: no sample of it comes with Holdout. Run "holdout download ${name}", and then name ${name}.`
      : `${text}: this dataset is not on this machine. Run "holdout download ${text}", or name your own copy of it.`,
  );
}
