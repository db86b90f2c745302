import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Gives the tests one folder for all that they write, the cache included, and removes it afterwards. */
export default function setup() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "holdout-test-")));
  chmodSync(root, 0o755);
  process.env.HOLDOUT_TEST_ROOT = root;
  process.env.HOLDOUT_CACHE = join(root, "cache");
  return async () => {
    // An ordinary user's sandboxes leave files that only that user's subordinate ids may remove.
    await once(
      spawn("sh", ["-c", 'rm -rf "$1" || unshare --map-root-user --map-auto rm -rf "$1"', "sh", root]),
      "exit",
    );
  };
}
