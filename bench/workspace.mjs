import { randomBytes } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { folder, holdoutRun, median, medianOf, ms, row, run, timed } from "./measure.mjs";

const [FILES, FILE_BYTES, CHANGED, TRIALS] = [20_000, 10_000, 10, 11];
const NOW = "${EPOCHREALTIME/[.,]/}";

/** The agent's last act and the verifier's first read the same clock, so all that Holdout does between them is timed. */
function largeTask() {
  const path = (index) => `d${index % 200}/f${index}`;
  const files = Array.from({ length: FILES }, (_, index) => [
    `environment/${path(index)}`,
    randomBytes(FILE_BYTES),
  ]);
  const changed = Array.from({ length: CHANGED }, (_, index) => path(index * 1001)).join(" ");
  return folder({
    ...Object.fromEntries(files),
    "task.toml": 'artifacts = ["/app"]\n[verifier]\nenvironment_mode = "separate"',
    "instruction.md": "Change ten files.\n",
    "solution/solve.sh": `for file in ${changed}; do echo changed $RANDOM >>$file; done; echo ${NOW}`,
    "tests/test.sh": `echo ${NOW}; [ "$(grep -la changed ${changed} | wc -l) $(find . -type f | wc -l)" = "${CHANGED} ${FILES}" ] && echo 1 >/logs/verifier/reward.txt`,
  });
}

export async function workspace() {
  const task = largeTask();
  const copy = join(folder(), "copy");
  const floor = await medianOf(3, async () => {
    rmSync(copy, { recursive: true, force: true });
    await run(["sync"]);
    return timed(() => run(["cp", "-a", "--reflink=never", join(task, "environment"), copy]));
  });
  const alone = { flags: ["-a", "oracle", "-n", "1"] };
  await holdoutRun(task, "bubblewrap", 1, alone);
  await run(["sync"]);
  const { out, trials } = await holdoutRun(task, "bubblewrap", TRIALS, alone);
  const gaps = trials.map(({ id }) => {
    const clockIn = (name) =>
      Number.parseInt(readFileSync(join(out, "trials", id, "main", name), "utf8"), 10) / 1000;
    return clockIn("verifier/test-stdout.txt") - clockIn("message.txt");
  });
  const [gap, change] = [median(gaps), (CHANGED * FILE_BYTES) / 1000];
  const whole = (Number.parseInt(await run(["du", "-sk", out]), 10) * 1.024) / TRIALS;
  return [
    row(
      "Freeze and sealed start / cp -a",
      `${ms(gap)} (a run's first: ${ms(gaps[0])}) / ${ms(floor)}`,
      gap / floor,
      { atMost: 0.5 },
    ),
    row(
      "The run folder's growth / the change",
      `${whole.toFixed(0)} kB a trial / ${change} kB`,
      whole / change,
    ),
  ];
}
