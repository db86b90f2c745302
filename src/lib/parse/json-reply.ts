import { InfrastructureError, messageOf } from "../../core/errors.ts";
import type { Judge, Question } from "../../core/judge.ts";
import { parseJson } from "./json.ts";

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
  throw new InfrastructureError(
    "JUDGE_ERROR",
    `${judge.model} gave no usable reply in ${TRIES} tries: ${complaint}`,
  );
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
