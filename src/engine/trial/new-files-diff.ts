import { createHash } from "node:crypto";
import type { StoredFile } from "../../core/files.ts";
import type { ObjectStore } from "../../core/store.ts";
import { gather } from "../../lib/streams.ts";

const MOST_FILES = 20;
const LARGEST = 2 ** 18;

/** What git would print for a few new text files, without starting it. `null` where any is more than that. */
export async function diffOfNewFiles(files: StoredFile[], objects: ObjectStore): Promise<Buffer | null> {
  if (files.length > MOST_FILES) return null;
  const patches: string[] = [];
  // In the order in which git walks folders.
  const place = ({ path }: StoredFile): string => path.replaceAll("/", "\0");
  for (const file of files.toSorted((a, b) => (place(a) < place(b) ? -1 : 1))) {
    const { path, mode } = file;
    if (file.kind !== "file" || file.size === 0 || file.size > LARGEST || !/^[\w./-]+$/.test(path))
      return null;
    const bytes = await gather(objects.open(file.blob));
    if (bytes.includes(0)) return null;
    const hash = createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
    const lines = bytes.toString("latin1").split(/(?<=\n)/);
    patches.push(
      `diff --git b/${path} b/${path}\nnew file mode ${mode & 0o100 ? "100755" : "100644"}\n`,
      `index 0000000..${hash.slice(0, 7)}\n--- /dev/null\n+++ b/${path}\n`,
      `@@ -0,0 +1${lines.length > 1 ? `,${lines.length}` : ""} @@\n+${lines.join("+")}`,
      bytes.at(-1) === 10 ? "" : "\n\\ No newline at end of file\n",
    );
  }
  return Buffer.from(patches.join(""), "latin1");
}
