import { createHash } from "node:crypto";
import { createReadStream, existsSync, renameSync, rmSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract } from "tar-stream";
import type { Dataset } from "../../core/dataset.ts";
import { isStopRun, messageOf } from "../../core/errors.ts";
import type { DownloadRecord } from "../../lib/os/downloads.ts";
import { contentDigest, readChunks, writeUploads } from "../../lib/os/folders.ts";
import { transfer } from "../../lib/os/transfer.ts";
import { Registry } from "./registry.ts";

export interface PackageJob {
  address: string;
  /** Holds the archives, and those of an earlier try that was interrupted. */
  archives: string;
  /** Gets a folder `org/name` for each task. */
  target: string;
  onProgress?(bytes: number): void;
  signal?: AbortSignal;
}

/** Fetches the tasks of a name in Harbor's registry. It is `verified` if each task's files have the registry's digest. */
export async function fetchPackages(dataset: Dataset, job: PackageJob): Promise<DownloadRecord> {
  const { address, archives, target, onProgress, signal } = job;
  const registry = new Registry(address, signal);
  const { digest, tasks } = await registry.resolve(dataset);
  const record = { revision: `sha256:${digest}`, sha256: digest, bytes: 0, verified: true };
  for (const task of tasks) {
    const archive = join(archives, `${task.digest}.tar.gz`);
    if (!existsSync(archive)) {
      const file = `${archive}.part`;
      await transfer({
        url: task.archiveUrl,
        file,
        signal,
        credentials: registry.credentials,
        isImmutable: true,
        onProgress: (bytes) => onProgress?.(record.bytes + bytes),
      });
      renameSync(file, archive);
    }
    record.bytes += statSync(archive).size;
    const folder = join(target, task.org, task.name);
    const paths = await unpack(archive, folder).catch((error) => {
      if (isStopRun(error)) throw error;
      rmSync(archive);
      throw new Error(`the archive of ${task.org}/${task.name} cannot be unpacked (${messageOf(error)})`);
    });
    if ((await packageDigest(folder, paths)) !== task.digest) record.verified = false;
  }
  return record;
}

/** Harbor packs plain files only, with no folder around them. Resolves to their paths. */
async function unpack(archive: string, folder: string): Promise<string[]> {
  const entries = extract();
  const paths: string[] = [];
  const writeEntries = async (): Promise<void> => {
    for await (const entry of entries) {
      const { name, type, mode = 0, size = 0 } = entry.header;
      const path = posix.normalize(name);
      if (/^(\/|\.\.(\/|$))/.test(path)) throw new Error(`it holds a path that leads outside it, ${name}`);
      if (type === "file") {
        const common = {
          path,
          size,
          mode: mode & 0o100 ? 0o755 : 0o644,
          uid: 0,
          gid: 0,
          mtimeMs: Date.now(),
        };
        await writeUploads(folder, [{ ...common, kind: "file", open: () => entry as AsyncIterable<Buffer> }]);
        paths.push(path);
      } else if (type !== "directory") throw new Error(`${name} is not a plain file`);
      entry.resume();
    }
  };
  const results = await Promise.allSettled([
    writeEntries(),
    pipeline(createReadStream(archive), createGunzip(), entries as never),
  ]);
  for (const result of results) if (result.status === "rejected") throw result.reason;
  if (!paths.includes("task.toml")) throw new Error("it has no task.toml");
  return paths;
}

/** Harbor's content hash: a line for each file, in the order of their paths' code points. */
async function packageDigest(folder: string, paths: string[]): Promise<string> {
  const hash = createHash("sha256");
  for (const path of paths.toSorted((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b))))
    hash.update(`${path}\0${await contentDigest(readChunks(join(folder, path)))}\n`);
  return hash.digest("hex");
}
