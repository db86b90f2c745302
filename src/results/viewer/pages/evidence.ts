import type { StepResult } from "../../../core/result.ts";
import type { Trace } from "../../../core/trace.ts";
import { parseTrace } from "../../../lib/parse/atif.ts";
import type { StepEvidence } from "./protocol.ts";
import { testGroupsOf } from "./tests.ts";

const LONGEST_FILE = 400_000;
const LONGEST_OUTPUT = 20_000;

export function evidenceOf(step: StepResult, files: Record<string, string>): StepEvidence {
  const { "message.txt": message, "diff.patch": diff, "trajectory.json": trajectory, ...logs } = files;
  const trace = trajectory === undefined ? null : parseTrace(trajectory);
  return {
    message: message === undefined ? null : clipped(message, LONGEST_FILE),
    diff: diff === undefined ? null : clipped(diff, LONGEST_FILE),
    trace: trace && shortened(trace),
    tests: testGroupsOf(step.detail),
    logs: Object.entries(logs)
      .filter(([, text]) => text.trim())
      .map(([name, text]) => ({ name, text: clipped(text, LONGEST_FILE) })),
  };
}

function shortened(trace: Trace): Trace {
  return trace.map((step) => ({
    ...step,
    observed: clipped(step.observed, LONGEST_OUTPUT),
    calls: step.calls.map((call) => ({
      ...call,
      output: call.output && clipped(call.output, LONGEST_OUTPUT),
    })),
  }));
}

/** The middle goes, since a log's verdict is at its end. */
function clipped(text: string, most: number): string {
  if (text.length <= most) return text;
  return `${text.slice(0, most / 2)}\n[… cut here; the run folder has all of it …]\n${text.slice(-most / 2)}`;
}
