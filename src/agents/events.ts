import type { Turn } from "../core/agent.ts";
import { directory } from "../core/files.ts";
import { PATHS } from "../core/paths.ts";
import type { Env } from "../core/task.ts";
import { uploadsOf } from "../lib/os/folders.ts";
import { shellQuote } from "../lib/os/programs.ts";
import { parseJson } from "../lib/parse/json.ts";
import { Lines } from "../lib/streams.ts";

export interface CliCall {
  /** Where the CLI keeps its settings, skills and conversation, in place of the user's own. */
  home: string;
  /** The file in there from which it reads standing instructions. */
  guidanceFile: string;
  /** Other files to write there, by name. */
  settings?: Record<string, string>;
  /** Shell commands to run first. */
  before?: string[];
  argv: string[];
  env: Env;
}

export function stateFolder(name: string): string {
  return `${PATHS.agentState}/${name}`;
}

/** Runs a CLI that reads its prompt from standard input and prints a JSON event per line. */
export async function runCli<Event>(
  turn: Turn,
  call: CliCall,
  onEvent: (event: Event) => void,
): Promise<void> {
  const { home, settings = {}, before = [], argv, env } = call;
  // The prompt goes in a file, since it may be too long for a command line.
  const texts = turn.guidance ? { guidance: turn.guidance } : null;
  if (texts) await turn.write([directory(STAGE), ...uploadsOf({ texts }, STAGE)]);
  const script = [
    `mkdir -p ${home}`,
    ...(texts ? [`cp ${STAGE}/guidance ${home}/${call.guidanceFile}`] : []),
    ...(turn.skillsDir
      ? [`mkdir -p ${home}/skills`, `cp -R ${shellQuote(turn.skillsDir)}/. ${home}/skills`]
      : []),
    ...Object.entries(settings).map(([name, text]) => `printf %s ${shellQuote(text)} >${home}/${name}`),
    ...before,
    `exec ${argv.map(shellQuote).join(" ")}`,
  ].join("\n");
  let events = 0;
  const lines = new Lines((line) => {
    const event = parseJson(line.toString());
    if (typeof event !== "object" || event === null) return;
    events += 1;
    try {
      onEvent(event as Event);
    } catch {
      // Another version of the CLI may print an event in another shape. That loses a line of the trajectory, and does
      // not fail the trial.
    }
  });
  const exit = await turn.run({ script, env, stdin: turn.instruction, onStdout: lines.push });
  lines.flush();
  if (events === 0 && exit.kind === "exited" && !turn.signal.aborted) {
    throw new Error(
      `The agent did not start in this sandbox (exit status ${exit.code}). See stderr.log in the step's folder.`,
    );
  }
}

const STAGE = stateFolder("given");

/** A tool's output, as a trajectory keeps it unless `longest` says otherwise. */
export function clip(output: string, longest = 100_000): string {
  if (output.length <= longest) return output;
  const half = longest / 2;
  return `${output.slice(0, half)}\n[holdout: ${output.length - longest} characters cut here]\n${output.slice(-half)}`;
}
