// Compiles src/ into dist/. On a fresh clone it first installs what that takes.
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const compiler = "node_modules/typescript/bin/tsc";

function run(program, args, env = process.env) {
  // Standard output is left to the command that follows, which may be printing JSON.
  const { status } = spawnSync(program, args, { stdio: ["ignore", 2, 2], env });
  if (status !== 0) process.exit(status ?? 1);
}

if (!existsSync(compiler)) {
  // `npm install --global` from a git URL passes its own settings down, and they would send this install elsewhere.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_config_(global|location|dry_run)$/i.test(name)),
  );
  run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], env);
}
rmSync("dist", { recursive: true, force: true });
// Types are checked by `npm run lint`. Leaving that out halves the wait before the demo.
run(process.execPath, [compiler, "--noCheck"]);
chmodSync("dist/cli/main.js", 0o755);
