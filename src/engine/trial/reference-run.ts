import type { Agent } from "../../core/agent.ts";
import type { ReferenceStep } from "../../core/blame.ts";
import type { TrialRecord } from "../../core/records.ts";
import { applyEvent, newRecord } from "../../core/reducer.ts";
import type { TrialStore } from "../../core/store.ts";
import type { Task } from "../../core/task.ts";
import { probesOf } from "../../core/task.ts";
import { Memo } from "../../lib/memo.ts";
import { runTrial } from "./phases.ts";
import type { Trial } from "./trial.ts";
import { taskKey } from "./trial.ts";

/** What any script leaves behind, whether or not it does any work. */
const INCIDENTAL = /^\/logs(\/agent(-state)?(\/|$)|$)|^\/solution(\/|$)|\/(__pycache__|\.cache)(\/|$)/;

/** Makes the function that runs a task's reference solution as a control. `oracle` is the agent that applies it. */
export function referenceRuns(oracle: Agent): Trial["reference"] {
  const runs = new Memo<ReadonlyMap<string, ReferenceStep>>("forget failures");
  return (trial) => runs.get(taskKey(trial), () => runReference(trial, oracle));
}

export const NO_REFERENCE: Trial["reference"] = async () => new Map();

/** An ordinary trial, so that it meets the same conditions. Only its evidence and its spend are kept. */
async function runReference(trial: Trial, oracle: Agent): Promise<ReadonlyMap<string, ReferenceStep>> {
  const { task, store } = trial;
  if (!task.steps.some((step) => step.solution) || probesOf(task).length === 0) return new Map();
  const steps = task.steps.map((step) => ({
    ...step,
    gate: undefined,
    // A reference is not meant to pass these.
    checks: step.checks.filter(({ aside }) => !aside),
  }));
  const changes = new Map<string, string[]>();
  const record = newRecord(store.record.plan);
  await runTrial({
    ...trial,
    task: { ...task, steps },
    agent: oracle,
    model: null,
    variant: [],
    maxTurns: undefined,
    trialBudget: undefined,
    store: controlStore(store, record, task),
    reference: NO_REFERENCE,
    onChanges: (step, paths) =>
      changes.set(
        step.id,
        paths.filter((path) => !INCIDENTAL.test(path)),
      ),
  });

  const found = new Map<string, ReferenceStep>();
  let [isSound, changed] = [true, [] as string[]];
  for (const { id, solution } of steps) {
    const { delivered, outcome, evidence } = record.steps.get(id) ?? {};
    const [own = [], exit] = [changes.get(id), delivered?.turn.exit];
    const hadServices = Boolean(delivered?.delivery.hadServices);
    const ranToItsEnd = solution !== undefined && exit?.kind === "exited" && exit.code === 0;
    const didItsWork: boolean = isSound && ranToItsEnd && own.length > 0;
    changed = [...changed, ...own];
    const changedTools = [...(evidence?.values() ?? [])].flatMap((each) => each.changedTools ?? []);
    found.set(id, {
      wasSetUp: delivered !== undefined,
      outcome,
      didItsWork,
      hadServices,
      changed,
      changedTools,
    });
    isSound = didItsWork || outcome?.status === "passed";
  }
  return found;
}

/** Keeps a control's events out of the journal, and shows its evidence beside that of the trial that asked for it. */
function controlStore(store: TrialStore, record: TrialRecord, { steps }: Task): TrialStore {
  const checks = new Set(steps.flatMap((step) => step.checks.map(({ id }) => id)));
  return {
    record,
    objects: store.objects,
    readyForWork: () => store.readyForWork(),
    append(event) {
      applyEvent(record, event);
      if (event.type === "spent") store.append(event.by === "agent" ? { ...event, by: "verifier" } : event);
    },
    folder: (step) => ({
      write: async () => {},
      read: async () => null,
      openLog: () => ({ write() {}, close() {} }),
      async show(name, files) {
        if (checks.has(name)) await store.folder(step).show(`${name}-reference`, files);
      },
    }),
  };
}
