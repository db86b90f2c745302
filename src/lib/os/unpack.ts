import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract } from "tar-stream";
import type { Bytes, Upload } from "../../core/files.ts";
import { writeUploads } from "./folders.ts";

/** Unpacks the .tar.gz of a repository or a task, without the one folder that holds everything in it. Nothing lands outside `root`. */
export async function unpackRepository(archive: Bytes, root: string): Promise<void> {
  const entries = extract();
  const links: Upload[] = [];
  const writeEntries = async (): Promise<void> => {
    for await (const entry of entries) {
      const { name, type, mode = 0, size = 0, linkname } = entry.header;
      const [, ...parts] = name.split("/");
      if (parts.includes("..")) throw new Error(`it holds a path that leads outside it, ${name}`);
      const common = { path: parts.join("/"), mode: 0o755, uid: 0, gid: 0, mtimeMs: Date.now() };
      if (common.path && type === "directory") await writeUploads(root, [{ ...common, kind: "directory" }]);
      if (common.path && type === "symlink")
        links.push({ ...common, kind: "symlink", target: linkname ?? "" });
      if (common.path && type === "file") {
        const open = (): AsyncIterable<Buffer> => entry as AsyncIterable<Buffer>;
        await writeUploads(root, [
          { ...common, kind: "file", mode: mode & 0o100 ? 0o755 : 0o644, size, open },
        ]);
      }
      entry.resume();
    }
  };
  const results = await Promise.allSettled([
    writeEntries(),
    pipeline(archive, createGunzip(), entries as never),
  ]);
  for (const result of results) if (result.status === "rejected") throw result.reason;
  // Last, so that no file is written through one.
  await writeUploads(root, links);
}
