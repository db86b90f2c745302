import { z } from "zod";
import { CLARIFICATION_CATEGORIES, type Gold, PLAN_DIMENSIONS, type PlanStep } from "../../core/gold.ts";
import type { Judge } from "../../core/judge.ts";
import { type Change, pathsOf } from "../history/changes.ts";
import type { Repository } from "../history/repository.ts";
import type { Tree, Trees } from "../verifier/trees.ts";
import { askJudge, type JudgeInputs, patchOf } from "./evidence.ts";
import { type PatchPiece, patchFrom, splitPatch } from "./hunks.ts";

/** Has an agent work on a tree, and gives back what it left. */
export type RunAgentOnTree = (tree: Tree, instruction: string) => Promise<Tree>;

export interface GoldTools {
  judge: Judge;
  /** Reads the trees that `trees` makes too. */
  repository: Repository;
  trees: Trees;
  follow?: RunAgentOnTree;
}

export interface MadeGold {
  gold: Gold;
  /** `refused`: no agent could follow the plan, so the gold has none. */
  plan: "followed" | "untried" | "refused";
}

const CLARIFYING = `You are given a coding task's statement, its real solution and its tests. List the implicit requirements:
what the statement leaves unsaid and the solution had to get right. Write each as the question that a careful engineer
would have asked, and its answer. List only what the solution or the tests bear out. The categories are:
- functional_intent: what the change is for, and where it stops.
- business_semantics: the rules of the domain, and its edge cases.
- technical_context: versions, platforms, dependencies and what must stay compatible.
- interface_protocol: signatures, errors, formats and what callers rely on.
- structure_conventions: where code belongs, and how this repository names and does things.
- data_structure_semantics: what values mean, and their order, identity, emptiness and mutability.`;

const CLARIFIED = z.object({
  clarifications: z.array(
    z.object({
      category: z.enum(CLARIFICATION_CATEGORIES),
      question: z.string().min(1),
      answer: z.string().min(1),
    }),
  ),
});

const PLANNING = `You are given a coding task's statement and its real solution, in numbered pieces. Write the plan that leads to
it: as few ordered steps as make sense, each of which an engineer could carry out without seeing the solution. Give each
step's goal, location (files and functions), approach, constraints (what must hold or stay as it is) and validation (how
to tell that it works), each as a list of short points in prose, with no code. Every piece belongs to exactly one step.
If objection is given, an engineer followed your last plan and went wrong in that way: mend the plan.`;

const COMPARING = `An engineer followed one step of a plan. Say whether their patch does what the reference patch does: the same
behaviour in every case that the step covers. Style, names of locals, comments and added tests do not matter.`;

const COMPARED = z.object({ reason: z.string().default(""), equivalent: z.boolean() });
const MOST_STEPS = 10;
const PLANS = 2;

/** What a diagnosis compares a trajectory with: the implicit requirements, and a plan that splits the reference. */
export async function goldOf(tools: GoldTools, change: Change, statement: string): Promise<MadeGold> {
  const { judge, repository, follow } = tools;
  const tests = await patchOf(repository, change, "test");
  const solution = await patchOf(repository, change, "source");
  const { clarifications } = await askJudge(judge, CLARIFYING, { statement, solution, tests }, CLARIFIED);
  const pieces = splitPatch(
    await repository.diff(change.base, change.head, pathsOf(change, "source", "config")),
  );
  let objection = "";
  for (let plans = 0; plans < PLANS; plans++) {
    const plan = await planFor(judge, pieces, { statement, objection });
    if (!follow) return { gold: { clarifications, plan }, plan: "untried" };
    objection = await firstMisstep({ ...tools, follow }, change.base, plan);
    if (!objection) return { gold: { clarifications, plan }, plan: "followed" };
  }
  return { gold: { clarifications, plan: [] }, plan: "refused" };
}

async function planFor(judge: Judge, pieces: PatchPiece[], evidence: JudgeInputs): Promise<PlanStep[]> {
  const points = z.array(z.string().min(1));
  const step = z.object({
    goal: points.min(1),
    location: points,
    approach: points,
    constraints: points,
    validation: points,
    pieces: z.array(z.int().min(1).max(pieces.length)).min(1),
  });
  const shape = z.object({ steps: z.array(step).min(1).max(MOST_STEPS) }).refine(({ steps }) => {
    const used = steps.flatMap((one) => one.pieces);
    return used.length === pieces.length && new Set(used).size === used.length;
  }, `Each of the pieces 1 to ${pieces.length} must be in exactly one step.`);
  const solution = pieces.map((piece, index) => `Piece ${index + 1}:\n${piece.shown}`).join("\n");
  const { steps } = await askJudge(judge, PLANNING, { ...evidence, solution }, shape);
  return steps.map(({ pieces: numbers, ...dimensions }) => ({
    ...dimensions,
    patch: patchFrom(pieces.filter((_, index) => numbers.includes(index + 1))),
  }));
}

/** Each step is tried on the reference's earlier parts, so that one miss is not blamed on the steps after it. */
async function firstMisstep(
  { judge, trees, follow }: Required<GoldTools>,
  base: Tree,
  plan: PlanStep[],
): Promise<string> {
  let tree = base;
  for (const [index, step] of plan.entries()) {
    const instruction = instructionFor(step);
    const patch = String(await trees.diff(tree, await follow(tree, instruction)));
    const { equivalent, reason } = patch
      ? await askJudge(judge, COMPARING, { step: instruction, reference: step.patch ?? "", patch }, COMPARED)
      : { equivalent: false, reason: "They changed nothing." };
    if (!equivalent) return `Step ${index + 1}: ${reason}\n\n${instruction}`;
    const next = await trees.patched(tree, Buffer.from(step.patch ?? ""));
    if (next === null) return `Step ${index + 1} cannot come before the later steps in its files.`;
    tree = next;
  }
  return "";
}

function instructionFor(step: PlanStep): string {
  const parts = PLAN_DIMENSIONS.filter((name) => step[name].length > 0).map(
    (name) =>
      `## ${name[0]?.toUpperCase()}${name.slice(1)}\n\n${step[name].map((point) => `- ${point}`).join("\n")}`,
  );
  return `Carry out this step of a plan, and nothing beyond it.\n\n${parts.join("\n\n")}\n`;
}
