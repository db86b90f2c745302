import { join } from "node:path";
import { AT_ONCE, folder, MAIN, ms, row, run, timed } from "./measure.mjs";
import { FILES } from "./one-line-task.mjs";

const TASKS = 50;

/** What a failing trial costs beside a passing one: at a task's first failure, and over five attempts. */
export async function controls() {
  const source = folder(
    Object.fromEntries(
      Array.from({ length: TASKS }).flatMap((_, index) =>
        Object.entries(FILES).map(([name, text]) => [`t${index}/${name}`, text]),
      ),
    ),
  );
  const each = async (agent, attempts, status) => {
    const out = join(folder(), "run");
    const flags = ["--sandbox", "bubblewrap", "-a", agent, "-n", String(AT_ONCE), "-k", String(attempts)];
    const whole = await timed(() => run([process.execPath, MAIN, "run", source, ...flags, "-o", out]));
    const { trials } = JSON.parse(await run([process.execPath, MAIN, "report", out, "--json"]));
    if (trials.some((trial) => trial.status !== status)) throw new Error(`Not every trial ${status}.`);
    return (whole * AT_ONCE) / trials.length;
  };
  await each("oracle", 1, "passed");
  const rows = [];
  for (const attempts of [1, 5]) {
    const [passing, failing] = [
      await each("oracle", attempts, "passed"),
      await each("cmd:true", attempts, "failed"),
    ];
    rows.push(
      row(
        `A failing trial / a passing one, at -k ${attempts}`,
        `${ms(failing)} / ${ms(passing)}`,
        failing / passing,
      ),
    );
  }
  return rows;
}
