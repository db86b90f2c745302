import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { calibrate, rowId, sampleForPerson } from "../../audits/calibration.ts";
import { briefOf } from "../../audits/diagnosis/prompts.ts";
import { firstPart, transcriptOf } from "../../audits/diagnosis/transcript.ts";
import { type ScoredStep, scoredSteps } from "../../audits/sampling.ts";
import { anonymise } from "../../core/audit.ts";
import { type Calibration, QUESTIONS, type SampleQuestion } from "../../core/calibration.ts";
import { InputError, messageOf } from "../../core/errors.ts";
import type { RunStore } from "../../core/store.ts";
import { parseTrace } from "../../lib/parse/atif.ts";
import type { Auditor } from "./auditor.ts";
import { labelSheet, readLabelSheet } from "./label-sheet.ts";

export interface SampleOptions {
  /** A new CSV file, for a person to label. */
  writeSample?: string;
  question?: SampleQuestion;
  sampleSize?: number;
  /** That file, labelled. */
  readSample?: string;
}

export interface WrittenSample {
  path: string;
  question: SampleQuestion;
  rows: number;
}

export function checkSampleOptions({ writeSample, question, sampleSize, readSample }: SampleOptions): void {
  if (writeSample === undefined && (question ?? sampleSize) !== undefined)
    throw new InputError("--question and --sample-size describe a sample. Add --write-sample FILE.");
  if (writeSample !== undefined && existsSync(writeSample))
    throw new InputError(
      `--write-sample ${writeSample}: this is there already, and may hold someone's labels. Name a new file.`,
    );
  if (readSample !== undefined && !existsSync(readSample))
    throw new InputError(
      `--read-sample ${readSample}: there is no such file. Name the one that --write-sample wrote.`,
    );
}

export async function writeSample(
  path: string,
  { question = "ending", sampleSize = 50 }: SampleOptions,
  store: RunStore,
  auditor: Auditor,
): Promise<WrittenSample> {
  const sample = sampleForPerson(question, scoredSteps(store.records()), sampleSize);
  if (sample.length === 0)
    throw new InputError(
      question === "stage"
        ? "--question stage: no step of this run has a diagnosis to check. Add --judge MODEL."
        : "--write-sample: no step of this run has both a score and a final message.",
    );
  const rows = [];
  for (const step of sample) {
    const id = rowId(question, step);
    const text = anonymise(await readingOf(question, step, store, auditor), step.record.plan);
    // A trajectory is too long for a cell.
    const reading = join(`${basename(path)}-readings`, `${id}.txt`);
    if (question === "stage") save(join(dirname(path), reading), text);
    rows.push({ id, text: question === "stage" ? reading : text });
  }
  save(path, labelSheet(rows));
  return { path, question, rows: rows.length };
}

/** What a judge is given for the same question. */
async function readingOf(
  question: SampleQuestion,
  step: ScoredStep,
  store: RunStore,
  auditor: Auditor,
): Promise<string> {
  const folder = store.trial(step.record.plan.id).folder(step.step);
  if (question === "ending") return (await folder.read("message.txt")) ?? "";
  const reference = await auditor.referenceOf(step);
  if (!reference)
    throw new InputError(
      `--question stage: the task ${step.record.plan.task} was not found. Name it with --source.`,
    );
  const trace = parseTrace((await folder.read("trajectory.json")) ?? "") ?? [];
  const [transcript] = firstPart(
    transcriptOf(trace, await folder.read("diff.patch")),
    Number.POSITIVE_INFINITY,
  );
  return `${briefOf(reference, step.passed)}\n\n${transcript}`;
}

function save(path: string, text: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    throw new InputError(`--write-sample: cannot write ${path} (${messageOf(error)}). Choose another place.`);
  }
}

export async function readSample(path: string, store: RunStore): Promise<Calibration[]> {
  const steps = scoredSteps(store.records());
  const questions = Object.keys(QUESTIONS) as SampleQuestion[];
  const ids = new Map(
    questions.flatMap((question) => steps.map((step) => [rowId(question, step), question])),
  );
  const labels = await readLabelSheet(path, ids);
  return questions.flatMap((question) => calibrate(question, steps, labels));
}
