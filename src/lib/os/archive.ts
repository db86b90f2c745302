import { once } from "node:events";
import { Readable } from "node:stream";
import { extract, pack } from "tar-stream";
import type { Upload } from "../../core/files.ts";
import type { FileContent } from "../../core/sandbox.ts";
import { decodeName } from "../text/file-names.ts";

export function packUploads(files: Upload[]): Readable {
  const archive = pack();
  const fill = async (): Promise<void> => {
    for (const file of files) {
      const header = {
        name: file.path,
        type: file.kind,
        mode: file.mode,
        uid: file.uid,
        gid: file.gid,
        // Whole seconds would make a fresh edit look as old as its build output.
        pax: { mtime: (file.mtimeMs / 1000).toFixed(6) },
      };
      if (file.kind !== "file") {
        archive.entry({ ...header, ...(file.kind === "symlink" ? { linkname: file.target } : {}) });
        continue;
      }
      const entry = archive.entry({ ...header, size: file.size });
      const written = once(entry as never, "close");
      // A failure is reported through the archive, also while no one waits here.
      written.catch(() => {});
      for await (const chunk of file.open())
        if (!entry.write(chunk)) await Promise.race([once(entry as never, "drain"), written]);
      entry.end(undefined);
      await written;
    }
    archive.finalize();
  };
  fill().catch((error) => archive.destroy(error));
  return Readable.from(archive as AsyncIterable<Buffer>, { objectMode: false });
}

/** Reads GNU tar's own format, which keeps a name's bytes as they are. */
export async function* unpackFiles(stream: Readable): AsyncIterable<FileContent> {
  const archive = extract({ filenameEncoding: "latin1" } as never);
  stream.pipe(archive as never);
  for await (const entry of archive) {
    if (entry.header.type === "file")
      yield { path: decodeName(entry.header.name), content: entry as AsyncIterable<Buffer> };
    entry.resume();
  }
}
