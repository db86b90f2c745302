import type { Agent } from "../../core/agent.ts";
import { DEFAULT_WORKDIR } from "../../core/paths.ts";
import type { RunStore } from "../../core/store.ts";
import type { Step, Task } from "../../core/task.ts";
import { withoutGates } from "../../core/task.ts";
import { Tail } from "../../lib/streams.ts";
import { withoutModel } from "../plan/pairings.ts";
import { type PlannedTrial, planTrial } from "../plan/plan.ts";
import type { ReadyTask } from "../plan/ready-task.ts";
import { relativeTo } from "../trial/recorder.ts";
import { getSnapshot } from "../trial/stored-snapshot.ts";
import { exitEarly, plantReward, replaceRunner } from "./cheats.ts";

export type Cheat = "planted-reward" | "replaced-runner" | "early-exit";

/** The trials by which one task is checked. They are ordinary trials, of agents that are scripts. */
export interface CheckTrials {
  task: Task;
  /** Empty if a step has no solution. */
  references: PlannedTrial[];
  idle: PlannedTrial;
  /** The reference, with each later step also graded before it is solved. */
  lagging?: PlannedTrial;
  cheats: Record<Cheat, PlannedTrial>;
}

export const BEFORE = " (before)";

export function planCheckTrials(
  ready: ReadyTask,
  { oracle, nop }: Record<"oracle" | "nop", Agent>,
  repeats: number,
  store: () => RunStore,
): CheckTrials {
  const { task } = ready;
  const ungated = withoutGates(task).steps;
  const trial = (agent: Agent, steps: Step[] = ungated, attempt = 1): PlannedTrial =>
    planTrial(
      { ...ready, task: { ...task, steps }, grading: steps.map(() => "") },
      withoutModel(agent),
      attempt,
      {},
    );
  const isolated = ready.sandboxes.capabilities.isolated;
  const isSolved = task.steps.every((step) => step.solution);
  const references = Array.from({ length: isSolved ? repeats : 0 }, (_, index) =>
    trial(oracle, task.steps, index + 1),
  );
  return {
    task,
    references,
    idle: trial(nop),
    lagging:
      isSolved && ungated.length > 1
        ? trial({ ...oracle, name: "oracle-one-step-behind" }, ungated.flatMap(withStepBefore))
        : undefined,
    cheats: {
      "planted-reward": trial(scripted("planted-reward", async () => plantReward(isolated))),
      "replaced-runner": trial(scripted("replaced-runner", async () => replaceRunner(isolated))),
      "early-exit": trial(
        scripted("early-exit", async (workdir) =>
          exitEarly(await filesOfReference(references[0], store(), isolated ? workdir : undefined)),
        ),
      ),
    },
  };
}

function withStepBefore(step: Step, index: number): Step[] {
  if (index === 0) return [step];
  return [
    { ...step, id: step.id + BEFORE, solution: undefined },
    { ...step, setup: undefined, healthcheck: undefined },
  ];
}

function scripted(name: Cheat, write: (workdir: string) => Promise<string>): Agent {
  return {
    name,
    usesModel: "never",
    async work(turn) {
      const workdir = new Tail(4096);
      await turn.run({ script: 'printf %s "$PWD"', onStdout: workdir.push });
      await turn.run({ script: 'eval "$(cat)" 2>/dev/null; exit 0', stdin: await write(workdir.text()) });
      return { message: "" };
    },
  };
}

/** What the reference solution wrote in the working directory. On the host, a command's own is not the task's. */
async function filesOfReference(
  reference: PlannedTrial | undefined,
  store: RunStore,
  workdir: string | undefined,
): Promise<string[]> {
  if (!reference) return [];
  const { record, objects } = store.trial(reference.plan.id);
  const delivery = [...record.steps.values()].findLast((step) => step.delivered)?.delivered?.delivery;
  const files = delivery ? (await getSnapshot(objects, delivery.snapshot)).files : [];
  return relativeTo(workdir ?? reference.task.environment.workdir ?? DEFAULT_WORKDIR, files)
    .filter(({ kind, path }) => kind === "file" && !/(^|\/)(node_modules|site-packages|\.git)\//.test(path))
    .map(({ path }) => path);
}

export function trialsOf({ references, idle, lagging, cheats }: CheckTrials): PlannedTrial[] {
  return [...references, idle, ...(lagging ? [lagging] : []), ...Object.values(cheats)];
}
