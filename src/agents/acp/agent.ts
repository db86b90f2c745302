import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Agent, Turn, TurnReport } from "../../core/agent.ts";
import { messageOf } from "../../core/errors.ts";
import { directory } from "../../core/files.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { parseJson } from "../../lib/parse/json.ts";
import { scriptText } from "../../lib/text/script-file.ts";
import { commandAgent, type Invocation, invocationOf, type Program } from "../command.ts";
import { clip, stateFolder } from "../events.ts";
import { standingInstructions } from "../guidance.ts";
import runAgentSh from "./run-agent.sh?raw";
import type { Conversation } from "./session.ts";
import { AcpTranscript } from "./transcript.ts";

const STATE = stateFolder("acp");
const RUN_AGENT = scriptText(runAgentSh, { STATE });

/** How long an agent has to end by itself once its input is closed, and again after SIGTERM. */
const GRACE_MS = 2000;
const LONGEST_HISTORY = 150_000;

/** A shell command that starts an agent which speaks the Agent Client Protocol on its standard streams. */
export function acpAgent(name: string, script: string, program?: Program): Agent {
  const base = commandAgent(name, script, program);
  return {
    ...base,
    fingerprint: `${base.fingerprint}\nacp`,
    canResume: true,
    work: (turn) => work(turn, invocationOf(turn, script, program)),
  };
}

async function work(turn: Turn, { script, env }: Invocation): Promise<TurnReport> {
  // Only a run with such an agent pays for loading the SDK.
  const { AcpSession } = await import("./session.ts");
  const { cwd, earlier } = await readState(turn);
  const transcript = new AcpTranscript();
  const input = new PassThrough({ objectMode: true });
  const session = new AcpSession(turn, input, transcript.see);
  const running = turn
    .run({
      script: RUN_AGENT,
      env: { ...env, HOLDOUT_ACP_COMMAND: script },
      stdinStream: input,
      onStdout: session.receive,
    })
    .finally(session.endOfOutput);
  // Its error is thrown below, after the conversation has ended.
  running.catch(() => {});

  let sessionId: string | undefined;
  let failure: string | undefined;
  try {
    const opened = await session.open(cwd, earlier?.sessionId);
    sessionId = opened.sessionId;
    const context = opened.isResumed ? [] : [...standingInstructions(turn), ...retold(turn, earlier)];
    await session.prompt(sessionId, [...context, turn.instruction].join("\n\n"));
  } catch (error) {
    failure = messageOf(error);
  }

  const hasEnded = session.hasEnded;
  if (failure && !turn.signal.aborted) turn.log(Buffer.from(`[holdout] ${failure}\n`));
  if (!hasEnded) await writeState(turn, { status: failure ? "1\n" : "0\n" });
  input.end();
  await stopIfStillRunning(turn, running);
  const exit = await running;
  if (sessionId !== undefined) {
    const history = `${earlier?.history ?? ""}User: ${turn.instruction}\n\n${transcript.asText()}`;
    const conversation: Conversation = { sessionId, history: clip(history, LONGEST_HISTORY) };
    await writeState(turn, { conversation: JSON.stringify(conversation) });
  } else if (!turn.signal.aborted) {
    const cause = hasEnded && exit.kind === "exited" ? `It ended with exit status ${exit.code}.` : failure;
    throw new Error(
      `The agent opened no session of the Agent Client Protocol. ${cause} See stderr.log in the step's folder.`,
    );
  }
  return transcript.report();
}

/** The working directory, and the conversation to continue. Each turn starts the agent's program anew. */
async function readState(turn: Turn): Promise<{ cwd: string; earlier?: Conversation }> {
  const { output } = await turn.shell({ script: `cat ${STATE}/conversation 2>/dev/null; echo; pwd` });
  const [stored = "", cwd = "/"] = output.replace(/\n$/, "").split("\n").slice(-2);
  const earlier = turn.resume ? (parseJson(stored) as Conversation | undefined) : undefined;
  return { cwd, earlier };
}

/** It never fails, since an agent that fills its disk must not take itself out of the score. */
function writeState(turn: Turn, texts: Record<string, string>): Promise<void> {
  return turn
    .write([directory(STATE), ...uploadsOf({ texts }, STATE)])
    .catch((error) => turn.log(Buffer.from(`[holdout] ${messageOf(error)}\n`)));
}

/** The protocol leaves it to each agent whether it can load a session. One that cannot is told what was said. */
function retold(turn: Turn, earlier: Conversation | undefined): string[] {
  if (!earlier) return [];
  turn.log(
    Buffer.from("[holdout] The agent cannot load its session, so it is given the conversation as text.\n"),
  );
  return [`This is our conversation so far.\n\n<conversation>\n${earlier.history}</conversation>`];
}

async function stopIfStillRunning(turn: Turn, running: Promise<unknown>): Promise<void> {
  const ended = running.then(
    () => true,
    () => true,
  );
  for (const signal of ["TERM", "KILL"]) {
    if (await Promise.race([ended, sleep(GRACE_MS, false, { ref: false })])) return;
    await turn.shell({ script: `read -r pid <${STATE}/pid && kill -${signal} -- "-$pid"` });
  }
}
