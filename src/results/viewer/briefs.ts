import { SILENT } from "../../core/logger.ts";
import type { Task } from "../../core/task.ts";
import type { Context } from "../../engine/context.ts";
import { storedTasks } from "../../engine/plan/tasks.ts";
import { isRunFolder } from "../../engine/store/manifest.ts";
import { readStepTexts } from "../../engine/store/step-texts.ts";
import { Memo } from "../../lib/memo.ts";
import { parseTrace } from "../../lib/parse/atif.ts";
import type { ReportedTrial, TaskBrief } from "./source.ts";

/**
 * A statement comes from the trajectory, which has it as the agent got it. The task's own files, if they are still
 * where the run found them, give the steps that were not reached, and a foresight pair's sequel.
 */
export function briefReader(context: Context): (trial: ReportedTrial) => Promise<TaskBrief | null> {
  const tasksByRun = new Memo<Task[]>();
  return async (trial) => {
    const tasks = await tasksByRun.get(trial.run, async () =>
      isRunFolder(trial.run) ? storedTasks(trial.run, { ...context, log: SILENT }) : [],
    );
    const task = tasks.findLast(
      ({ name, benchmark }) => name === trial.task && benchmark === trial.benchmark,
    );
    const steps = trial.steps.flatMap(({ id }) => {
      const instruction = askedIn(trial, id) || task?.steps.find((step) => step.id === id)?.instruction;
      return instruction ? [{ id, instruction }] : [];
    });
    return steps.length > 0 ? { steps, ...(task?.sequel && { sequel: task.sequel }) } : null;
  };
}

function askedIn({ run, id }: ReportedTrial, step: string): string | undefined {
  const trace = parseTrace(readStepTexts(run, id, step)["trajectory.json"] ?? "") ?? [];
  const reply = trace.findIndex(({ source }) => source === "agent");
  // Some agents send their own preamble as a user's message, before the task.
  return trace.slice(0, reply < 0 ? undefined : reply).findLast(({ source }) => source === "user")?.text;
}
