export const SOLVE = "echo hi >hello.txt";
export const TEST = 'if [ "$(<hello.txt)" = hi ]; then echo 1; else echo 0; fi';

export const FILES = {
  "task.toml": "",
  "instruction.md": "Write hi to hello.txt.\n",
  "solution/solve.sh": `#!/bin/bash\n${SOLVE}\n`,
  "tests/test.sh": `#!/bin/bash\n${TEST} >/logs/verifier/reward.txt\n`,
};
