import { directory, isWithin } from "../../core/files.ts";
import type { ProbeTool, Step } from "../../core/task.ts";
import { gather } from "../../lib/streams.ts";
import { type Reply, type Tool, withTools } from "./agent-tools.ts";
import { ifProbeFailed, probeSealed } from "./probe.ts";
import { toUploads } from "./recorder.ts";
import type { Trial } from "./trial.ts";
import type { Workspace } from "./workspace.ts";

const LONGEST_REPLY = 2 ** 16;

/** Runs `work` on a copy of the step whose agent can call the step's tools. */
export function withProbeTools<Value>(
  trial: Trial,
  step: Step,
  workspace: Workspace,
  work: (step: Step) => Promise<Value>,
): Promise<Value> {
  if (!step.tools) return work(step);
  let calls = 0;
  let isBusy = false;
  const answer =
    (tool: ProbeTool): Tool =>
    async () => {
      // Each call starts a sandbox that `--parallel` does not count.
      if (isBusy) return { text: "An earlier call is still running. Wait for it.\n", code: 1 };
      isBusy = true;
      try {
        return await runTool(trial, step, workspace, tool, `${tool.name}-${++calls}`).catch(
          ifProbeFailed((reason) => ({ text: `${tool.name}: ${reason}\n`, code: 1 })),
        );
      } finally {
        isBusy = false;
      }
    };
  return withTools(
    workspace.sandbox,
    step,
    Object.fromEntries(step.tools.map((tool) => [tool.name, answer(tool)])),
    work,
  );
}

async function runTool(
  trial: Trial,
  step: Step,
  workspace: Workspace,
  { name, probe, filesTo }: ProbeTool,
  callId: string,
): Promise<Reply> {
  const { store } = trial;
  const { exit, files } = await probeSealed(
    trial,
    step,
    probe,
    probe.place.environment,
    await workspace.collect(step),
  );
  await store.folder(step.id).show(callId, files);
  await workspace.sandbox.remove([filesTo]);
  if (exit.kind === "timeout")
    return { text: `${name} did not end within ${probe.timeoutSec} s.\n`, code: 1 };

  const returned = files
    .filter(({ path }) => isWithin(path, "files"))
    .map((file) => ({ ...file, path: file.path.replace("files", () => filesTo) }));
  await workspace.sandbox.write([directory(filesTo), ...toUploads(returned, store.objects)], {
    user: step.agent.user,
  });
  const reply = files.find(({ path }) => path === "reply.txt");
  const text =
    reply?.kind === "file" ? String(await gather(store.objects.open(reply.blob), LONGEST_REPLY)) : "";
  return { text, code: exit.code };
}
