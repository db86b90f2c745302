import { z } from "zod";
import { TooLong } from "../../core/judge.ts";
import { section } from "../replies.ts";
import { DIAGNOSE, TAKE_NOTES } from "./prompts.ts";
import { firstPart, type Passage } from "./transcript.ts";

/** The size of a part, in characters. If a judge refuses it as too long, the size is halved. */
const LONGEST_PART = 300_000;
const SHORTEST_PART = 2000;
const MOST_ROUNDS = 3;

export type Ask = <Value>(system: string, trajectory: string, schema: z.ZodType<Value>) => Promise<Value>;

/** Gives a judge the whole of a trajectory: at once if it fits, and otherwise as its own notes on each part. */
export class TrajectoryReader {
  parts = 0;
  readonly #ask: Ask;
  readonly #notes: z.ZodType<{ notes: { steps: number[]; note: string }[] }>;
  #size = LONGEST_PART;

  constructor(ask: Ask, cited: z.ZodType<number[]>) {
    this.#ask = ask;
    this.#notes = z.object({ notes: z.array(z.object({ steps: cited, note: z.string() })) });
  }

  async conclude<Reply>(transcript: Passage[], schema: z.ZodType<Reply>): Promise<Reply> {
    let passages = transcript;
    for (let round = 0; round <= MOST_ROUNDS; round++) {
      const [whole, more] = firstPart(passages, this.#size);
      const name = round === 0 ? "trajectory" : "notes_on_the_trajectory";
      const reply = more.length === 0 && (await this.#ifItFits(DIAGNOSE, name, whole, schema));
      if (reply) return reply;
      passages = await this.#takeNotes(passages);
    }
    throw new TooLong(
      `The judge's notes on this trajectory are too long for it, after ${MOST_ROUNDS} rounds. Use a judge with a larger context.`,
    );
  }

  async #takeNotes(passages: Passage[]): Promise<Passage[]> {
    const notes: Passage[] = [];
    for (let unread = passages; unread.length > 0; ) {
      const [part, rest] = firstPart(unread, this.#size);
      const reply = await this.#ifItFits(TAKE_NOTES, "part_of_the_trajectory", part, this.#notes);
      if (!reply) continue;
      unread = rest;
      this.parts += 1;
      notes.push(
        ...reply.notes.map(({ steps, note }) => ({
          heading: steps.map((id) => `step ${id}`).join(", ") || "no step",
          text: note,
        })),
      );
    }
    return notes;
  }

  async #ifItFits<Value>(
    system: string,
    name: string,
    text: string,
    schema: z.ZodType<Value>,
  ): Promise<Value | undefined> {
    try {
      return await this.#ask(system, section(name, text), schema);
    } catch (error) {
      if (!(error instanceof TooLong)) throw error;
      if (text.length <= SHORTEST_PART)
        throw new TooLong(
          `The task and its reference alone are too long for the judge. Use one with a larger context. ${error.message}`,
        );
      this.#size = Math.min(this.#size, Math.ceil(text.length / 2));
      return undefined;
    }
  }
}
