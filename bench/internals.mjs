// What the bench needs of the source, and the package does not export.
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const MODULES = [
  "engine/config/run-models",
  "engine/config/config",
  "lib/memo",
  "lib/os/peers",
  "lib/os/programs",
  "core/logger",
  "engine/config/repository-settings",
  "lib/text/file-roles",
  "mining/history/repository",
  "mining/repository-context",
  "verify/verify",
  "../test/support/scripted-model",
];
const BUNDLE = new URL("../dist/bench/internals.js", import.meta.url);

buildSync({
  stdin: {
    contents: MODULES.map((name) => `export * from "./${name}.ts";`).join("\n"),
    resolveDir: fileURLToPath(new URL("../src", import.meta.url)),
  },
  outfile: fileURLToPath(BUNDLE),
  bundle: true,
  packages: "external",
  loader: { ".sh": "text", ".py": "text" },
  platform: "node",
  format: "esm",
});

export const { assertPeers, Models, once, readConfig, scriptedModel, which } = await import(BUNDLE);
export const { openRepository, readRepositorySettings, Repository, roleOf, SILENT, verify, withTestRunner } =
  await import(BUNDLE);
