import { InfrastructureError } from "./errors.ts";
import type { ModelCall } from "./model.ts";

export interface Question {
  /** The rules. Text from tasks and agents belongs in `prompt`, where it is data. */
  system: string;
  prompt: string;
  /** Is told of every call that was paid for, also where the answer is of no use. */
  onCall?(call: ModelCall): void;
  signal?: AbortSignal;
}

/** A model that Holdout itself asks. Its spend is counted apart from any agent's. */
export interface Judge {
  /** `provider:name`. */
  readonly model: string;
  /** Throws an `InfrastructureError` tagged JUDGE_ERROR, or a `StopRun` where no later question could fare better. */
  ask(question: Question): Promise<string>;
}

/** The question does not fit the judge's context, so a shorter one may succeed. */
export class TooLong extends InfrastructureError {
  constructor(message: string) {
    super("JUDGE_ERROR", message);
  }
}
