import { existsSync } from "node:fs";
import type { Bytes } from "../../core/files.ts";
import { readChunks } from "../../lib/os/folders.ts";
import type { FolderObjects } from "./objects.ts";

const DIGEST = /"([0-9a-f]{64})"/g;
const QUOTED_LENGTH = 66;

/** The objects that some JSON names, and all that those name in turn. It may take too many, and never too few. */
export async function reachableFrom(json: Bytes, objects: FolderObjects): Promise<Set<string>> {
  const found = new Set<string>();
  const scan = async (content: Bytes): Promise<void> => {
    let text = "";
    for await (const chunk of content) {
      if (content !== json && !text && !/^[[{]/.test(chunk.toString("latin1", 0, 1))) return;
      text = text.slice(-QUOTED_LENGTH) + chunk.toString("latin1");
      for (const [, blob = ""] of text.matchAll(DIGEST))
        if (!found.has(blob) && existsSync(objects.pathOf(blob))) found.add(blob);
    }
  };
  await scan(json);
  // A set's loop also visits what is added meanwhile.
  for (const blob of found) await scan(readChunks(objects.pathOf(blob)));
  return found;
}
