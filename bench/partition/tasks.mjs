import { cpSync } from "node:fs";
import { join } from "node:path";
import { folder, MAIN } from "../measure.mjs";

const [TASKS, STEPS, CALLS, MINED_CALLS] = [8, 3, 3, 10];

export const CALL_USD = 0.004;
export const MINED_TURN = "mined";
export const EXPECTED = {
  trials: TASKS + 1,
  turns: TASKS * STEPS + 1,
  calls: TASKS * STEPS * CALLS + MINED_CALLS,
};

/** Tells the model which turn each call is for. On the mined task, it makes the fix only if its database answers. */
const AGENT = `ask() {
  for call in $(seq $2); do
    curl -sf -o /dev/null $OPENAI_BASE_URL/chat/completions -d '{"model": "m", "metadata": {"turn": "'$1'", "call": '$call'}}' || exit
    sleep 0.5
  done
}
if [ -f schema.js ]; then
  ask ${MINED_TURN} ${MINED_CALLS} && psql "$DATABASE_URL" -c "select * from totals" && sed -i 's/a - b/a + b/' schema.js
else
  ask "$(cat)" ${CALLS} && echo >>turns
fi
`;

/** Each step passes only if the workspace has seen each turn exactly once. */
function taskOfSteps(task) {
  const names = Array.from({ length: STEPS }, (_, index) => `s${index + 1}`);
  const test = (turns) => `#!/bin/bash\necho $(($(wc -l <turns) == ${turns})) >/logs/verifier/reward.txt\n`;
  return [
    [`tasks/${task}/task.toml`, names.map((name) => `[[steps]]\nname = "${name}"\n`).join("")],
    ...names.flatMap((name, index) => [
      [`tasks/${task}/steps/${name}/instruction.md`, `${task}/${name}`],
      [`tasks/${task}/steps/${name}/tests/test.sh`, test(index + 1)],
    ]),
  ];
}

const schema = (sign) =>
  `module.exports = "create table sums (a int, b int); create view totals as select a ${sign} b from sums";\n`;

/** A project whose tests need PostgreSQL, before its fix and after. */
const START = {
  "package.json": '{ "scripts": { "test": "node --test" } }',
  "compose.yml": 'services:\n  db: { image: postgres, ports: ["5432:5432"] }\n',
  ".github/workflows/ci.yml": `jobs:
  test:
    env: { DATABASE_URL: "postgresql://postgres@localhost/postgres" }
    steps: [{ run: docker compose up -d }, { name: Migrate, run: node migrate.js }, { run: npm test }]`,
  "migrate.js": `require("child_process").execSync('psql "$DATABASE_URL"', { input: require("./schema") });`,
  "schema.js": schema("-"),
};
const FIX = {
  "schema.js": schema("+"),
  "test/totals.test.js": `const { execSync } = require("child_process");
const query = 'psql "$DATABASE_URL" -qAtc "insert into sums values (1, 2); select * from totals"';
require("node:test")("totals", () => require("assert").equal(Number(execSync(query)), 3));
`,
};

/** Writes and mines the tasks on the client. Resolves to the arguments of `holdout run`. */
export async function prepareTasks(client) {
  const files = {
    "holdout.toml": `[prices."openai:m"]\ninput = 0\ncached = 0\noutput = ${CALL_USD * 1000}\n`,
    ...Object.fromEntries(Array.from({ length: TASKS }, (_, index) => taskOfSteps(`t${index}`)).flat()),
  };
  cpSync(folder(files), client.disk, { recursive: true });
  await client.run(["git", "init", "-q", "shop"]);
  const git = ["git", "-C", "shop", "-c", "user.name=Developer", "-c", "user.email=developer@localhost"];
  const fix = "Make totals the sum of the two columns\n\nIt subtracts the second column from the first.";
  for (const [message, changes] of [
    ["Start", START],
    [fix, FIX],
  ]) {
    cpSync(folder(changes), join(client.disk, "shop"), { recursive: true });
    await client.run([...git, "add", "."]);
    await client.run([...git, "commit", "-qm", message]);
  }
  await client.run([process.execPath, MAIN, "mine", "shop", "-o", "mined", "-k", "1", "--no-proof"]);
  return ["mined", "tasks", "-a", `cmd:${AGENT}`, "-m", "openai:m", "--sandbox", "bubblewrap"];
}
