import type { Turn, TurnReport } from "../core/agent.ts";
import { directory } from "../core/files.ts";
import type { ModelCall } from "../core/model.ts";
import { PATHS } from "../core/paths.ts";
import type { TurnRecord } from "../core/records.ts";
import type { Command, Exit, Sandbox } from "../core/sandbox.ts";
import type { Step } from "../core/task.ts";
import { awakeSeconds } from "../machine/clock.ts";
import { uploadsOf } from "../machine/folders.ts";
import { expectsModel, type ModelLine, runOnLine, withModel } from "./model-access.ts";
import { toTrajectory } from "./trajectory.ts";
import type { Trial } from "./trial.ts";
import type { Workspace } from "./workspace.ts";

const EXCERPT_LENGTH = 300;

interface Work {
  report: TurnReport;
  exit: Exit;
  startedAt: string;
  seconds: number;
  calls: ModelCall[];
}

/** Gives the agent one instruction, and keeps what it said and did. */
export async function takeTurn(
  trial: Trial,
  step: Step,
  { sandbox, agentVersion }: Workspace,
): Promise<{ turn: TurnRecord; message: string }> {
  const { agent, task, model, store } = trial;
  const solution = agent.usesSolution ? step.solution : undefined;
  if (solution)
    await sandbox.write([directory(PATHS.solution), ...uploadsOf(solution.files, PATHS.solution)]);
  await sandbox.setNetwork(step.agent.network, agent.usesModel !== "never");
  sandbox.takeBlockedHosts();

  const needsModel =
    agent.usesModel === "always" ||
    model !== null ||
    expectsModel(task.environment.env, step.agent.env, solution?.env ?? {});
  const { value, fault } = await withModel(trial, step, "agent", needsModel ? sandbox : null, (line) =>
    runAgent(trial, step, sandbox, line),
  );
  const { report, exit, startedAt, seconds, calls } = value;
  if (solution) await sandbox.remove([PATHS.solution]);

  const { message } = report;
  const excerpt = trial.secrets.maskText(message).slice(0, EXCERPT_LENGTH);
  const turn = {
    agentVersion,
    startedAt,
    seconds,
    limitSec: step.agent.timeoutSec,
    exit,
    blockedHosts: sandbox.takeBlockedHosts(),
    modelFault: fault,
    excerpt,
  };
  const folder = store.folder(step.id);
  await folder.write("message.txt", message);
  await folder.write(
    "trajectory.json",
    `${JSON.stringify(toTrajectory(store.record.plan, step, turn, report, calls), null, 2)}\n`,
  );
  return { turn, message };
}

async function runAgent(trial: Trial, step: Step, sandbox: Sandbox, line: ModelLine | null): Promise<Work> {
  const { agent, task, model, effort, store } = trial;
  const { user, timeoutSec } = step.agent;
  const folder = store.folder(step.id);
  const [stdout, stderr] = [folder.openLog("stdout.log"), folder.openLog("stderr.log")];
  const startedAt = new Date().toISOString();
  const start = awakeSeconds();
  const elapsed = (): number => awakeSeconds() - start;
  let exit: Exit = { kind: "exited", code: 0 };

  const turn: Turn = {
    instruction: step.instruction,
    model: line && { name: model?.name ?? null, urls: line.urls },
    effort,
    resume: trial.resumeTrajectory && step !== task.steps[0],
    mcpServers: task.mcpServers,
    skillsDir: task.skillsDir ?? null,
    async run({ script, env, stdin, onStdout }) {
      const secondsLeft = timeoutSec === null ? null : timeoutSec - elapsed();
      const command: Command = {
        script,
        stdin,
        user,
        env: { ...step.agent.env, ...(agent.usesSolution && step.solution?.env), ...env },
        timeoutSec: secondsLeft,
        onStderr: stderr.write,
        onStdout(chunk) {
          stdout.write(chunk);
          onStdout?.(chunk);
        },
      };
      const hasTime = secondsLeft === null || secondsLeft > 0;
      exit = hasTime ? await runOnLine(sandbox, command, line, trial.signal) : { kind: "timeout" };
      return exit;
    },
  };
  try {
    const report = await agent.work(turn);
    return { report, exit, startedAt, seconds: elapsed(), calls: line?.calls ?? [] };
  } finally {
    stdout.close();
    stderr.close();
  }
}
