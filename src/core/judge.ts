import { parseJson } from "../lib/streams.ts";
import { Breakdown, messageOf } from "./errors.ts";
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
  /** Throws a `Breakdown` tagged JUDGE_ERROR, or a `Halt` where no later question could fare better. */
  ask(question: Question): Promise<string>;
}

/** The question does not fit the judge's context, so a shorter one may succeed. */
export class TooLong extends Breakdown {
  constructor(message: string) {
    super("JUDGE_ERROR", message);
  }
}

const TRIES = 2;

/** Asks for a JSON object. `read` throws to refuse one, and the judge is then told why and asked once more. */
export async function askForJson<Value>(
  judge: Judge,
  question: Question,
  read: (reply: unknown) => Value,
): Promise<Value> {
  let complaint = "";
  for (let tries = 0; tries < TRIES; tries++) {
    const again =
      complaint && `\n\nYour last reply was refused: ${complaint}\nReply with the JSON object alone.`;
    const reply = await judge.ask({ ...question, prompt: question.prompt + again });
    try {
      return read(objectIn(reply));
    } catch (error) {
      complaint = messageOf(error).replace(/\s+/g, " ").slice(0, 600);
    }
  }
  throw new Breakdown("JUDGE_ERROR", `${judge.model} gave no usable reply in ${TRIES} tries: ${complaint}`);
}

/** Models put prose and code fences around what they were asked for. */
function objectIn(reply: string): object {
  const fenced = [...reply.matchAll(/```(?:json)?\s*(\{.*?\})\s*```/gs)].at(-1)?.[1];
  const found = [reply, fenced ?? "", reply.slice(reply.indexOf("{"), reply.lastIndexOf("}") + 1)]
    .map(parseJson)
    .find((value) => typeof value === "object" && value !== null);
  if (found) return found;
  throw new Error(`it holds no JSON object: ${reply.slice(0, 100)}`);
}
