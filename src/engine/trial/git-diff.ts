import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { StoredFile } from "../../core/files.ts";
import { directory } from "../../core/files.ts";
import type { ObjectStore } from "../../core/store.ts";
import { withScratch } from "../../lib/os/cache.ts";
import { writeUploads } from "../../lib/os/folders.ts";
import { runUnchecked, SYSTEM_PATH } from "../../lib/os/programs.ts";
import { escapesInOctal } from "../../lib/text/file-names.ts";
import { toUploads } from "./recorder.ts";

/** Files before and after a change, by relative paths. */
export type Sides = [old: StoredFile[], current: StoredFile[]];

const DIFF = ["diff", "--no-index", "--binary", "--no-prefix", "--no-renames", "a", "b"];

/** A patch between stored files, whatever any repository's settings say. `as binary` keeps it in ASCII, whatever they hold. */
export function gitDiff(sides: Sides, objects: ObjectStore, mode?: "as binary"): Promise<Buffer> {
  return withScratch(async (folder) => {
    for (const [index, files] of sides.entries()) {
      const readable = toUploads(files, objects).map((file) => ({
        ...file,
        mode: file.mode & 0o100 ? 0o755 : 0o644,
      }));
      await writeUploads(join(folder, index === 0 ? "a" : "b"), [directory("."), ...readable]);
    }
    writeFileSync(join(folder, "attributes"), mode ? "* -diff\n" : "");
    const escapes = escapesInOctal(sides.flat().map(({ path }) => path));
    const settings = ["-c", `core.quotePath=${escapes.length > 0}`, "-c", "core.attributesFile=attributes"];
    const env = {
      PATH: `${process.env.PATH}:${SYSTEM_PATH}`,
      GIT_DIR: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
    };
    const { code, stdout, stderr } = await runUnchecked(["git", ...settings, ...DIFF], { cwd: folder, env });
    if (code !== 0 && code !== 1) throw new Error(`git could not make a diff (${stderr}).`);
    return escapes.length > 0 ? withRawNames(stdout, escapes) : stdout;
  });
}

function withRawNames(patch: Buffer, escapes: [string, string][]): Buffer {
  const text = patch
    .toString("latin1")
    .replace(/^(diff --git|---|\+\+\+) ".*/gm, (line) =>
      escapes.reduce((named, [escaped, byte]) => named.replaceAll(escaped, byte), line),
    );
  return Buffer.from(text, "latin1");
}
