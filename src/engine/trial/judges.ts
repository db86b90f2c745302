import type { AskJudges } from "../../core/benchmark.ts";
import { isStopRun } from "../../core/errors.ts";
import type { Judge } from "../../core/judge.ts";
import type { ModelCall } from "../../core/model.ts";
import type { Step } from "../../core/task.ts";
import { askForJson } from "../../lib/parse/json-reply.ts";
import type { Trial } from "./trial.ts";

/** The run's judges, for a scorer. Within one `scope`, no judge is asked a question that it has answered. */
export function judgesFor(trial: Trial, step: Step, scope: string): AskJudges {
  const { judges, resultCache: kept, store } = trial;
  return (question, read) => {
    const accept = (reply: unknown): unknown => {
      read(reply);
      return reply;
    };
    return askEach(judges, async (judge) => {
      const effort = step.marking?.judgeEfforts?.[judge.model];
      const key = ["judged", scope, judge.model, question, ...(effort ? [effort] : [])];
      const reply = await kept.get(store, key, () =>
        askForJson(equipped(trial, step, judge), question, accept),
      );
      return { judge: judge.model, value: read(reply) };
    });
  };
}

/** The judge as this step asks it: at the step's effort, with its spend recorded, and stopped with the trial. */
export function equipped({ store, signal }: Trial, step: Step, judge: Judge): Judge {
  const onCall = (call: ModelCall): void => store.append({ type: "spent", step: step.id, by: "judge", call });
  const effort = step.marking?.judgeEfforts?.[judge.model];
  return {
    model: judge.model,
    ask: (question) =>
      judge.ask({
        effort,
        ...question,
        onCall,
        signal: question.signal ? AbortSignal.any([signal, question.signal]) : signal,
      }),
  };
}

/** This waits for every judge, so that one judge's failure loses no other's paid answer. */
export async function askEach<Value>(
  judges: readonly Judge[],
  ask: (judge: Judge) => Promise<Value>,
): Promise<Value[]> {
  const answers = await Promise.allSettled(judges.map(ask));
  const failures = answers.flatMap((answer) => (answer.status === "rejected" ? [answer.reason] : []));
  if (failures.length > 0) throw failures.find(isStopRun) ?? failures[0];
  return answers.flatMap((answer) => (answer.status === "fulfilled" ? [answer.value] : []));
}
