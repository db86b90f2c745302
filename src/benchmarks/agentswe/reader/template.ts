import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InputError, messageOf } from "../../../core/errors.ts";
import { MANIFEST, SETTINGS } from "./layout.ts";

const DEV = ["one two three", "hello"];
const HELD_OUT = [
  "a b c d e",
  "  wide   gaps  ",
  "two\nlines here",
  "tab\tapart",
  "well-known words, counted",
  "7 8 9 10",
];

const REQUIREMENT = {
  "01_task_goal.md": "# Goal\n\nBuild a program that counts the words in a text.\n",
  "02_interface_and_delivery.md":
    "# Interface\n\n`sh agent.sh INPUT OUTPUT` reads the text in the file INPUT, and writes the count to the file OUTPUT.\n",
  "03_requirements_and_constraints.md":
    "# Constraints\n\nWords are parted by any white space. Write the number alone.\n",
  "04_resources.md": "# Resources\n\nThe programs of the machine, and no network.\n",
};

const TOML = `# Runs the delivery on one case, from the delivery's folder. {case} and {output} are folders.
run = "sh agent.sh {case}/input.md {output}/answer.txt"

# Prints {"valid": true, "score": 0 to 100, "evidence": ..., "caps": [...]}. Each key may be left out.
evaluate = "sh {evaluator}/evaluate.sh {case} {output}"

# A case scores zero without these.
outputs = ["answer.txt"]

# image = "python:3.12-slim"   # the machine's own system when absent

# [runtime]                    # for a delivery that calls a model, which --runtime-model names
# required = true
# max_calls = 20

# [dimensions]                 # where evaluate prints no score, --judge scores these by evaluator/rubric.md
# correctness = 70
# clarity = 30
`;

const EVALUATE = `#!/bin/sh
# The delivery never sees a case's files whose names start with "expected".
if [ "$(tr -d '[:space:]' <"$2/answer.txt")" = "$(tr -d '[:space:]' <"$1/expected.txt")" ]; then
  echo '{"score": 100}'
else
  echo '{"score": 0, "evidence": "The count is wrong."}'
fi
`;

const SOLVE = `#!/bin/sh
# The reference, which "-a oracle" runs in place of a builder.
echo 'wc -w <"$1" >"$2"' >agent.sh
submit_dev_candidate --wait
`;

function filesOf(id: string): Record<string, string> {
  const splits = { dev: DEV, test: HELD_OUT };
  const idsOf = (split: keyof typeof splits): string[] =>
    splits[split].map((_, index) => `${split}_00${index + 1}`);
  const cases = (["dev", "test"] as const).flatMap((split) =>
    splits[split].flatMap((text, index) => {
      const folder = `benchmark/${split}_cases/${idsOf(split)[index]}`;
      return [
        [`${folder}/input.md`, `${text}\n`],
        [`${folder}/expected.txt`, `${text.trim().split(/\s+/).length}\n`],
      ];
    }),
  );
  const protocol = {
    max_dev_rounds: 5,
    builder_session_sec: 3600,
    case_timeout_sec: 60,
    dev_cases: idsOf("dev"),
    heldout_cases: idsOf("test"),
  };
  return {
    [MANIFEST]: `${JSON.stringify({ id, family: "creation", protocol }, null, 2)}\n`,
    [SETTINGS]: TOML,
    ...Object.fromEntries(
      Object.entries(REQUIREMENT).map(([name, text]) => [`benchmark/input/${name}`, text]),
    ),
    ...Object.fromEntries(cases),
    "benchmark/evaluator/evaluate.sh": EVALUATE,
    "solution/solve.sh": SOLVE,
  };
}

/** Writes a working commission to fill in, and returns its files' paths. It overwrites nothing. */
export function writeCommission(folder: string): string[] {
  const id =
    basename(resolve(folder))
      .replace(/[^\w.-]+/g, "-")
      .replace(/^\W+/, "") || "commission";
  const files = Object.entries(filesOf(id)).map(([name, text]) => ({ path: join(folder, name), text }));
  try {
    const taken = files.find(({ path }) => lstatSync(path, { throwIfNoEntry: false }));
    if (taken) throw new Error(`${taken.path} is there already`);
    for (const { path, text } of files) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: "wx", mode: text.startsWith("#!") ? 0o755 : 0o644 });
    }
  } catch (error) {
    throw new InputError(
      `${folder}: cannot write a commission here (${messageOf(error)}). Name a new folder.`,
    );
  }
  return files.map(({ path }) => path);
}
