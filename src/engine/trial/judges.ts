import type { AskJudges } from "../../core/benchmark.ts";
import { isStopRun } from "../../core/errors.ts";
import type { ModelCall } from "../../core/model.ts";
import type { Step } from "../../core/task.ts";
import { askForJson } from "../../lib/parse/json-reply.ts";
import type { Trial } from "./trial.ts";

/** The run's judges, for a scorer. Within one `scope`, no judge is asked a question that it has answered. */
export function judgesFor(
  { judges, resultCache: kept, store, signal }: Trial,
  step: Step,
  scope: string,
): AskJudges {
  const onCall = (call: ModelCall): void => store.append({ type: "spent", step: step.id, by: "judge", call });
  return async (question, read) => {
    const accept = (reply: unknown): unknown => {
      read(reply);
      return reply;
    };
    // This waits for every judge, so that one judge's failure loses no other's paid answer.
    const answers = await Promise.allSettled(
      judges.map(async (judge) => {
        const reply = await kept.get(store, ["judged", scope, judge.model, question], () =>
          askForJson(judge, { ...question, onCall, signal }, accept),
        );
        return { judge: judge.model, value: read(reply) };
      }),
    );
    const failures = answers.flatMap((answer) => (answer.status === "rejected" ? [answer.reason] : []));
    if (failures.length > 0) throw failures.find(isStopRun) ?? failures[0];
    return answers.flatMap((answer) => (answer.status === "fulfilled" ? [answer.value] : []));
  };
}
