import type { GoldPoint, Reference, VisibleCase } from "../../core/audit.ts";
import type { Files } from "../../core/files.ts";
import { type Gold, PLAN_DIMENSIONS } from "../../core/gold.ts";
import type { Step, Task } from "../../core/task.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { gather } from "../../lib/streams.ts";
import { roleOf } from "../../lib/text/file-roles.ts";

const LONGEST_PATCH = 100_000;
const LARGEST_FILE = 2 ** 20;
const LARGEST_TOTAL = 4 * 2 ** 20;

/** The gold and the reference patch that a diagnosis compares a step's work with, if the task has them. */
export async function referenceOf({ instruction, gold, solution }: Step): Promise<Reference | undefined> {
  const files = solution ? await textsIn(solution.files, () => true) : [];
  const whole = files.map(({ name, text }) => `==> ${name} <==\n${text}`).join("\n");
  const omitted = whole.length - LONGEST_PATCH;
  const patch =
    omitted > 0 ? `${whole.slice(0, LONGEST_PATCH)}\n[${omitted} more characters are not shown]` : whole;
  const points = gold ? pointsOf(gold) : [];
  return patch || points.length > 0 ? { instruction, points, patch } : undefined;
}

function pointsOf({ clarifications, plan }: Gold): GoldPoint[] {
  return [
    ...clarifications.map(
      ({ category, question, answer }): GoldPoint => ({
        kind: "clarification",
        facet: category ?? "uncategorised",
        text: `${question} ${answer}`,
      }),
    ),
    ...plan.flatMap((step, index) =>
      PLAN_DIMENSIONS.flatMap((facet) =>
        step[facet].map(
          (point): GoldPoint => ({
            kind: "planning",
            facet,
            text: `In part ${index + 1} of the plan: ${point}`,
          }),
        ),
      ),
    ),
  ];
}

/** The tests among the files that a task hands to its agent. */
export async function visibleTests({ environment, steps }: Task): Promise<VisibleCase[]> {
  const { system, files } = environment;
  const folders = [
    files,
    system.kind === "dockerfile" ? system.context : undefined,
    ...steps.map(({ setup }) => setup?.files),
  ];
  const tests = await Promise.all(
    folders.map((folder) => (folder ? textsIn(folder, (name) => roleOf(name) === "test") : [])),
  );
  return tests.flat().map((test) => ({ ...test, isTest: true }));
}

async function textsIn(files: Files, isWanted: (name: string) => boolean): Promise<VisibleCase[]> {
  const texts: VisibleCase[] = [];
  let total = 0;
  for (const file of uploadsOf(files, "/")) {
    const name = file.path.slice(1);
    if (file.kind !== "file" || total > LARGEST_TOTAL || !isWanted(name)) continue;
    const bytes = await gather(file.open(), LARGEST_FILE);
    total += bytes.length;
    if (!bytes.includes(0)) texts.push({ name, text: bytes.toString() });
  }
  return texts;
}
