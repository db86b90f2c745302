import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { FolderObjects } from "../../src/engine/store/objects.ts";
import { diffOfNewFiles } from "../../src/engine/trial/new-files-diff.ts";
import { folder, within } from "../support/files.ts";

it("writes the diff of new text files byte for byte as git does", async () => {
  const objects = new FolderObjects(folder(), () => {});
  const text = fc
    .array(fc.constantFrom("a", "\n", "\r\n", "é", "+", "\\", " "), { minLength: 1 })
    .map((parts) => parts.join(""));
  const files = fc.dictionary(
    fc.constantFrom("a", "a.b", "a-b/c", "B", "d/e/f", "d.txt", "_"),
    fc.tuple(text, fc.boolean()),
    { minKeys: 1 },
  );
  const agrees = async (given) => {
    const root = folder(
      within("b", Object.fromEntries(Object.entries(given).map(([path, [content]]) => [path, content]))),
    );
    mkdirSync(join(root, "a"));
    const stored = [];
    for (const [path, [content, isProgram]] of Object.entries(given)) {
      const mode = isProgram ? 0o755 : 0o644;
      chmodSync(join(root, "b", path), mode);
      stored.push({ kind: "file", path, mode, ...(await objects.put([Buffer.from(content)])) });
    }
    const env = { PATH: process.env.PATH, GIT_DIR: "/dev/null" };
    const { stdout } = spawnSync("git", ["diff", "--no-index", "--no-prefix", "a", "b"], { cwd: root, env });
    expect(String(await diffOfNewFiles(stored, objects))).toBe(String(stdout));
  };
  await fc.assert(fc.asyncProperty(files, agrees), { seed: 1, numRuns: 40 });
});
