import { FAILING, folder, holdoutRun, ms, PASSING, row } from "./measure.mjs";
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
  const each = async (attempts, agent) => (await holdoutRun(source, "bubblewrap", attempts, agent)).each;
  await each(1, PASSING);
  const rows = [];
  for (const attempts of [1, 5]) {
    const [passing, failing] = [await each(attempts, PASSING), await each(attempts, FAILING)];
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
