import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../core/errors.ts";
import { once } from "../lib/memo.ts";
import { withScratch } from "../lib/os/cache.ts";
import { authorityBundle } from "../lib/os/network.ts";
import { run, runUnchecked } from "../lib/os/programs.ts";
import type { PublishedCli } from "./release.ts";

const DESCRIBE =
  "import sys, pip; assert sys.version_info >= (3, 10); print(sys.executable, sys.implementation.cache_tag, sep='\\n')";

/** The path of this machine's real Python, behind any shim, or `null` if no version is suitable. */
export const findPython: () => Promise<{ program: string; build: string } | null> = once(async () => {
  const { code, stdout } = await runUnchecked(["python3", "-c", DESCRIBE], { timeoutSec: 60 });
  const [program = "", build = ""] = stdout.toString().split("\n");
  return code === 0 ? { program, build } : null;
});

/**
 * A Python package that runs on this machine. It is installed in a folder of its own, from wheels alone.
 * `warmUp` imports it once, which compiles only what is used, and not on an agent's clock.
 */
export function onPypi(
  name: string,
  tested: string,
  warmUp: (packages: string) => Promise<unknown>,
): PublishedCli {
  const pip = async (...args: string[]): Promise<string[]> => [
    (await findPython())?.program ?? "python3",
    "-m",
    "pip",
    ...args,
  ];
  return {
    name,
    tested,
    missingTool: async () =>
      (await findPython())
        ? null
        : {
            message: "it needs Python 3.10 or later on this machine, with pip",
            packages: "python3 python3-pip",
          },
    parts: async (version) => [`${name}==${version}`, (await findPython())?.build ?? ""],
    mount: (root) => root,
    async fill(root, [spec = ""]) {
      const install = await pip(
        "install",
        "--quiet",
        "--only-binary=:all:",
        "--no-compile",
        "--target",
        root,
        spec,
      );
      await withAuthorities((env) => run(`install ${spec}`, install, { env, timeoutSec: 1800 }));
      await warmUp(root);
    },
    async lookUp(wanted) {
      const { stdout, stderr } = await withAuthorities(async (env) =>
        runUnchecked(await pip("index", "versions", name), { env, timeoutSec: 120 }),
      );
      const versions = /Available versions: (.*)/.exec(stdout.toString())?.[1]?.split(", ");
      const found = versions?.find(
        (version) => wanted === "latest" || `${version}.`.startsWith(`${wanted}.`),
      );
      if (found) return found;
      const reason = versions
        ? "there is no such version"
        : `pip could not look it up (${stderr.split("\n").at(-1)})`;
      throw new InputError(`--agent ${name}@${wanted}: ${reason}. See: pip index versions ${name}`);
    },
  };
}

/** Has pip trust what Holdout trusts, unless it has a setting of its own in the environment. */
function withAuthorities<Value>(use: (env: NodeJS.ProcessEnv) => Promise<Value>): Promise<Value> {
  const bundle = authorityBundle(process.env);
  if (!bundle) return use(process.env);
  return withScratch((folder) => {
    const file = join(folder, "authorities.pem");
    writeFileSync(file, bundle);
    return use({ PIP_CERT: file, ...process.env });
  });
}
