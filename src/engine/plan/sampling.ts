import type { SmokeScope } from "../../core/records.ts";
import type { Task } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";

/** An order that looks random and is always the same, so that any first part is a fair sample. */
export function shuffled(tasks: Task[]): Task[] {
  const places = new Map(tasks.map((task) => [task, digestOf(["order", task.name])]));
  return tasks.toSorted((a, b) => ((places.get(a) ?? "") < (places.get(b) ?? "") ? -1 : 1));
}

/** Keeps a smoke test cheap, unless the user gives another cap. */
export const SMOKE_TURNS = 50;

/** Picks the first step of the task with the shortest time limit, and records the size of the full run. */
export function smokeTest(tasks: Task[], attempts: number): { tasks: Task[]; smoke: SmokeScope } {
  const limitOf = ({ steps }: Task): number => steps[0]?.agent.timeoutSec ?? Number.MAX_VALUE;
  const steps = tasks.reduce((sum, task) => sum + task.steps.length, 0);
  return {
    tasks: shuffled(tasks)
      .toSorted((a, b) => limitOf(a) - limitOf(b))
      .slice(0, 1)
      .map((task) => ({ ...task, steps: task.steps.slice(0, 1) })),
    smoke: { tasks: tasks.length, stepsPerTask: (steps * attempts) / tasks.length },
  };
}
