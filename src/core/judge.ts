import { InfrastructureError } from "./errors.ts";
import type { ModelCall } from "./model.ts";

export interface Image {
  mediaType: string;
  base64: string;
}

export type Attachment = Image | { text: string };

/** The image in a data URL. Any other URL has none, since it would have to be fetched. */
export function imageIn(url: string): Image | undefined {
  const [head, mediaType] = /^data:(image\/[\w.+-]+);base64,/.exec(url) ?? [];
  return head && mediaType ? { mediaType, base64: url.slice(head.length) } : undefined;
}

export interface Question {
  /** The rules. Text from tasks and agents belongs in `prompt`, where it is data. */
  system: string;
  prompt: string;
  /** What follows the prompt, in order. */
  attachments?: Attachment[];
  /** How hard the model is to think, by its provider's name for it. Its own default when absent. */
  effort?: string;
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
