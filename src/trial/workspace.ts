import type { Installation } from "../core/agent.ts";
import { directory, hiddenBy, type Snapshot, type Upload } from "../core/files.ts";
import { PATHS } from "../core/paths.ts";
import type { Delivery } from "../core/records.ts";
import type { Sandbox, Shell } from "../core/sandbox.ts";
import { Tail } from "../core/streams.ts";
import { environmentUses, networksOf, type Step } from "../core/task.ts";
import { untilStopped } from "../core/until-stopped.ts";
import { uploadsOf } from "../machine/folders.ts";
import { type CollectedArtifact, collectArtifacts, laidOut, manifestOf } from "./artifacts.ts";
import { awaitHealthy } from "./healthcheck.ts";
import { LargeArtifacts } from "./large-artifacts.ts";
import { Recorder, relativeTo, toUploads } from "./recorder.ts";
import { isInterruption, type Trial } from "./trial.ts";

/** Any of a task's users may write its logs. */
export function logFolders(...paths: string[]): Upload[] {
  return paths.map((path) => directory(path, 0o777));
}

/** The sandbox that an agent works in, from its first step to its last. */
export class Workspace {
  readonly sandbox: Sandbox;
  readonly agentVersion: string | null;
  readonly #trial: Trial;
  readonly #base: string;
  readonly #recorder: Recorder;

  /** A workspace that starts `from` a delivery gets back its files, not its processes. */
  static async open(
    trial: Trial,
    { withAgent = false, from }: { withAgent?: boolean; from?: Delivery },
  ): Promise<Workspace> {
    const { task, agent, sandboxes, signal } = trial;
    const base = await untilStopped(sandboxes.prepare(task.environment), signal);
    const installation =
      withAgent && agent.install
        ? await untilStopped(agent.install(await base.platform()), signal)
        : undefined;
    const sandbox = await base.start({
      networks: networksOf(environmentUses(task)[0]),
      privatePaths: true,
      agentFiles: installation?.files,
      withNode: installation?.needsNode,
    });
    const workspace = new Workspace(trial, sandbox, base.digest, installation);
    try {
      await sandbox.write(logFolders(PATHS.agentLogs, PATHS.agentState, PATHS.artifacts, PATHS.verifierLogs));
      if (from) await workspace.#restore(await trial.store.objects.getJson<Snapshot>(from.snapshot));
      await awaitHealthy(sandbox, task.environment.healthcheck, signal);
      return workspace;
    } catch (error) {
      await sandbox.close();
      throw error;
    }
  }

  private constructor(trial: Trial, sandbox: Sandbox, base: string, installation: Installation | undefined) {
    this.sandbox = sandbox;
    this.agentVersion = installation?.version ?? null;
    this.#trial = trial;
    this.#base = base;
    this.#recorder = new Recorder(sandbox, trial.store.objects, trial.secrets);
  }

  async setUp(step: Step): Promise<void> {
    const { sandbox } = this;
    const { task, agent, resumeTrajectory, signal } = this.#trial;
    if (step !== task.steps[0] && !resumeTrajectory) {
      await sandbox.remove([PATHS.agentLogs, PATHS.agentState]);
      await sandbox.write(logFolders(PATHS.agentLogs, PATHS.agentState));
    }
    if (agent.usesSolution && step.solution?.beforeSetup) {
      await sandbox.write([directory(PATHS.solution)]);
      await sandbox.run({ script: step.solution.beforeSetup, user: "root", signal });
    }
    if (step.setup || step.healthcheck) await sandbox.setNetwork(task.environment.network);
    if (step.setup?.files)
      await sandbox.write(uploadsOf(step.setup.files, sandbox.workdir), { user: step.agent.user });
    if (step.setup?.command) {
      const output = new Tail(2000);
      const exit = await sandbox.run({
        script: step.setup.command,
        user: step.agent.user,
        signal,
        onStdout: output.push,
        onStderr: output.push,
      });
      if (exit.kind === "exited" && exit.code !== 0)
        throw new Error(`The step's setup.sh exited with ${exit.code}. ${output.text()}`.trim());
    }
    await awaitHealthy(sandbox, step.healthcheck, signal);
  }

  async snapshot(): Promise<Snapshot> {
    const { files, replaced, deleted } = await this.sandbox.changes();
    return { base: this.#base, files: await this.#recorder.record(files), replaced, deleted };
  }

  collect(step: Step): Promise<CollectedArtifact[]> {
    const { store, secrets, signal } = this.#trial;
    const recorderOf = (shell: Shell): Recorder =>
      shell === this.sandbox ? this.#recorder : new Recorder(shell, store.objects, secrets);
    const large = new LargeArtifacts(this.#trial, step, this.sandbox, this.#base);
    return collectArtifacts(step, this.sandbox, recorderOf, large, signal);
  }

  /** Stores what the agent left, and lays it out for a person to read. */
  async freeze(step: Step, message: string): Promise<{ delivery: Delivery; snapshot: Snapshot }> {
    const { store, secrets } = this.#trial;
    const isShared = step.checks.some(({ probe }) => probe?.place.kind === "shared");
    const [artifacts, snapshot, hadServices] = await this.#despiteLeftovers(
      async () =>
        [
          await this.collect(step),
          await this.snapshot(),
          isShared && (await this.sandbox.hasServices()),
        ] as const,
    );
    const folder = store.folder(step.id);
    await folder.show("agent", relativeTo(PATHS.agentLogs, snapshot.files));
    await folder.show("artifacts", laidOut(artifacts, "destination"));
    await folder.write("artifacts/manifest.json", `${JSON.stringify(manifestOf(artifacts), null, 2)}\n`);
    const leftOut = this.#recorder.takeLeftOut();
    const delivery = {
      snapshot: await store.objects.putJson(snapshot),
      artifacts: await store.objects.putJson(artifacts),
      message: await store.objects.putJson(secrets.maskText(message)),
      ...(hadServices && { hadServices }),
      ...(leftOut.length > 0 && { leftOut }),
    };
    await store.objects.flush();
    return { delivery, snapshot };
  }

  /** An agent's leftovers can kill Holdout's own programs, and must not get a step left out that way. */
  async #despiteLeftovers<Value>(work: () => Promise<Value>): Promise<Value> {
    try {
      return await work();
    } catch (error) {
      if (isInterruption(this.#trial, error)) throw error;
      await this.sandbox.quell();
      return work();
    }
  }

  close(): Promise<void> {
    return this.sandbox.close();
  }

  async #restore(snapshot: Snapshot): Promise<void> {
    await this.sandbox.remove([...hiddenBy(snapshot)]);
    await this.sandbox.write(toUploads(snapshot.files, this.#trial.store.objects));
  }
}
