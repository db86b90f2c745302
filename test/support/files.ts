import { chmodSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const SHARED_DATA = join(CHECKOUT, "../shared/data");

/** A new folder with these files in it. Any user may write to it, since some tests run as another. */
export function folder(files = {}) {
  const root = mkdtempSync(join(process.env.HOLDOUT_TEST_ROOT, "t-"));
  chmodSync(root, 0o777);
  return addFiles(root, files);
}

export function addFiles(root, files) {
  for (const [name, content] of Object.entries(files)) {
    if (content === null) continue;
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

export function within(prefix, files) {
  return Object.fromEntries(Object.entries(files).map(([name, content]) => [`${prefix}/${name}`, content]));
}

/** A verifier that gives 1 if the shell condition holds. */
export function rewardIf(condition) {
  return `#!/bin/bash\nif { ${condition}; } >&2; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n`;
}

/** The files of a task that asks for a file named `done`. A file set to `null` is left out. */
export function taskFiles(files = {}) {
  return {
    "task.toml": "",
    "instruction.md": "touch done\n",
    "solution/solve.sh": "#!/bin/bash\ntouch done\n",
    "tests/test.sh": rewardIf("[ -f done ]"),
    ...files,
  };
}

/** For a task that nobody could pass, whose failures would otherwise be its own. */
export const NO_SOLUTION = { "solution/solve.sh": null };

export function task(files = {}) {
  return join(folder(within("task", taskFiles(files))), "task");
}

/** A multi-step task. Each step is `{ run, test, toml, files }`, and `run` is both its instruction and its solution. */
export function steps(list, toml = "", files = {}) {
  const tables = list.map((step, index) => `[[steps]]\nname = "s${index + 1}"\n${step.toml ?? ""}\n`);
  const folders = list.map(({ run = ":", test = rewardIf("true"), files: own }, index) =>
    within(`steps/s${index + 1}`, {
      "instruction.md": run,
      "solution/solve.sh": run,
      "tests/test.sh": test,
      ...own,
    }),
  );
  const all = Object.assign({ "task.toml": `${toml}\n${tables.join("")}` }, ...folders, files);
  return join(folder(within("task", all)), "task");
}

export function filesBelow(root) {
  return readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath ?? entry.path, entry.name));
}

export function filesContaining(root, text) {
  return filesBelow(root).filter((path) => readFileSync(path).includes(text));
}
