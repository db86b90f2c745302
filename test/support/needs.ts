import { spawnSync } from "node:child_process";
import { describe, it } from "vitest";

export function works(command) {
  return spawnSync("sh", ["-c", command], { stdio: "ignore" }).status === 0;
}

export const HAS_BUBBLEWRAP = works("unshare --map-root-user bwrap --dev-bind / / --unshare-net true");
export const HAS_DOCKER = works("docker version");

/** A suite that needs something of the machine. Without it, it is skipped and says why; in CI, it fails. */
export function describeWith(need, isThere, name, suite) {
  if (isThere) return describe(name, suite);
  return describe(name, () =>
    it(`needs ${need}`, ({ skip }) => {
      skip(!process.env.CI, `${need} is not available here`);
      throw new Error(`CI must have ${need}.`);
    }),
  );
}
