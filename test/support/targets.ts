import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, folder } from "./files.ts";

/** A PATH on which bubblewrap is the real one, but refuses overlays as versions before 0.11 do. */
export function pathWithOldBubblewrap() {
  const real = String(execFileSync("sh", ["-c", "command -v bwrap || true"])).trim();
  return pathWith({
    bwrap: `case " $* " in *" --overlay"*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac\nexec ${real} "$@"`,
  });
}

/** A PATH on which these shell scripts come first. */
export function pathWith(scripts) {
  const programs = folder(
    Object.fromEntries(Object.entries(scripts).map(([name, text]) => [name, `#!/bin/sh\n${text}\n`])),
  );
  for (const name of Object.keys(scripts)) chmodSync(join(programs, name), 0o755);
  return `${programs}:${process.env.PATH}`;
}

/** Runs the command as another user, from a copy that the user can read. */
export function asUser(user, env = {}) {
  const root = folder();
  execFileSync("cp", ["-R", "dist", "package.json", "node_modules", root], { cwd: CHECKOUT });
  execFileSync("chmod", ["-R", "a+rX", root]);
  const prefix = [
    "setpriv",
    `--reuid=${user}`,
    `--regid=${execFileSync("id", ["-g", user]).toString().trim()}`,
    "--clear-groups",
  ];
  return { sandbox: "bubblewrap", root, prefix, env: { HOLDOUT_CACHE: join(folder(), "cache"), ...env } };
}
