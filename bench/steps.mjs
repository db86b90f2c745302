import { FAILING, folder, holdoutRun, PASSING, row } from "./measure.mjs";

/** Each step adds a folder of 20 files, which its test looks for. */
function taskOf(count) {
  const names = Array.from({ length: count }, (_, index) => `s${index}`);
  const filesOf = (name) => [
    [`steps/${name}/instruction.md`, `Fill the folder ${name}.\n`],
    [`steps/${name}/solution/solve.sh`, `#!/bin/bash\nmkdir ${name}; cd ${name}; seq 20 | xargs touch\n`],
    [
      `steps/${name}/tests/test.sh`,
      `#!/bin/bash\nif [ -e ${name}/20 ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n`,
    ],
  ];
  return folder({
    "task.toml": names.map((name) => `[[steps]]\nname = "${name}"\n`).join(""),
    ...Object.fromEntries(names.flatMap(filesOf)),
  });
}

export async function steps() {
  const [few, many] = [taskOf(20), taskOf(200)];
  const cpuSec = async (task, agent) => (await holdoutRun(task, "bubblewrap", 1, agent)).allCpuMs / 1000;
  await cpuSec(few, PASSING);
  const [small, large] = [await cpuSec(few, PASSING), await cpuSec(many, PASSING)];
  const failing = (await cpuSec(many, FAILING)) / (await cpuSec(few, FAILING));
  const figures = `${large.toFixed(1)} s / ${small.toFixed(1)} s`;
  return [row("200 steps / 20, in CPU time", figures, large / small, { atMost: 12 }, failing)];
}
