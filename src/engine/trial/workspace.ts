import type { Installation } from "../../core/agent.ts";
import { directory, hiddenBy, isWithin, type Snapshot, type Upload } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Delivery } from "../../core/records.ts";
import type { Changes, Sandbox, Shell } from "../../core/sandbox.ts";
import type { Network } from "../../core/task.ts";
import { environmentUses, networksOf, probesOf, type Step } from "../../core/task.ts";
import { uploadsOf } from "../../lib/os/folders.ts";
import { Tail } from "../../lib/streams.ts";
import { untilStopped } from "../../lib/until-stopped.ts";
import {
  artifactFiles,
  type CollectedArtifact,
  collectArtifacts,
  manifestOf,
  runHooks,
} from "./artifacts.ts";
import { whileSuspended } from "./clock.ts";
import { databaseHolders } from "./database-holders.ts";
import { awaitHealthy } from "./healthcheck.ts";
import { LargeArtifacts } from "./large-artifacts.ts";
import { Recorder, relativeTo, toUploads } from "./recorder.ts";
import { getSnapshot, type NamedSnapshot, putSnapshot } from "./stored-snapshot.ts";
import type { ToolChange } from "./tampering/classify.ts";
import { withToolChanges } from "./tampering/classify.ts";
import { isInterruption, type Trial } from "./trial.ts";
import { withWholePatch } from "./whole-patch.ts";

const LONGEST_USUAL_FREEZE_SEC = 60;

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
  /** The processes of the image's entrypoint and of the healthcheck, which start again with any sandbox. */
  #ownProcesses = new Set<number>();
  /** Whether it was restored from a delivery whose services are gone. */
  lostServices = false;
  #toolChanges: ToolChange[] = [];
  #lastFrozen: NamedSnapshot | undefined;
  /** What the last snapshot was made from. */
  listing: Changes = { files: [], replaced: [], deleted: [] };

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
      if (from) await workspace.#restore(from);
      await awaitHealthy(sandbox, task.environment.healthcheck, signal);
      const { system, compose, healthcheck } = task.environment;
      if (system.kind !== "machine" || compose || healthcheck)
        workspace.#ownProcesses = new Set((await sandbox.processes()).map(({ pid }) => pid));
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
    if (step.setup || step.healthcheck) await this.useNetwork(task.environment.network);
    if (step.setup?.files)
      await sandbox.write(uploadsOf(step.setup.files, sandbox.workdir), { user: step.agent.user });
    if (step.setup?.command) {
      const output = new Tail(2000);
      const exit = await sandbox.run({
        script: step.setup.command,
        user: step.agent.user,
        timeoutSec: task.environment.buildTimeoutSec,
        signal,
        onStdout: output.push,
        onStderr: output.push,
      });
      if (exit.kind === "timeout")
        throw new Error(
          `The step's setup.sh did not end within build_timeout_sec, ${task.environment.buildTimeoutSec} s. ${output.text()}`.trim(),
        );
      if (exit.code !== 0)
        throw new Error(`The step's setup.sh exited with ${exit.code}. ${output.text()}`.trim());
    }
    await awaitHealthy(sandbox, step.healthcheck, signal);
    // An earlier turn may have removed the user that this one runs as.
    if (step !== task.steps[0] && step.agent.user)
      await sandbox.run({ script: ":", user: step.agent.user, signal });
  }

  /** Gives a policy to the commands that follow. Processes that a turn has left keep the agent's. */
  async useNetwork(network: Network): Promise<void> {
    await ((await this.hasProcesses())
      ? this.sandbox.lendNetwork(network)
      : this.sandbox.setNetwork(network));
  }

  /** Whether a turn or a step's setup has left a process, other than those of `except` and their descendants. */
  async hasProcesses(except: number[] = []): Promise<boolean> {
    const parents = new Map((await this.sandbox.processes()).map(({ pid, parent }) => [pid, parent]));
    const isOwn = (pid: number | undefined): boolean =>
      pid !== undefined && (this.#ownProcesses.has(pid) || except.includes(pid) || isOwn(parents.get(pid)));
    return ![...parents.keys()].every(isOwn);
  }

  async snapshot(): Promise<Snapshot> {
    const changes = await this.sandbox.changes();
    this.listing = {
      ...changes,
      files: changes.files.filter(({ path }) => !isWithin(path, PATHS.databases)),
    };
    const { files, replaced, deleted } = this.listing;
    return { base: this.#base, files: await this.#recorder.record(files), replaced, deleted };
  }

  async collect(step: Step): Promise<CollectedArtifact[]> {
    await runHooks(step, this.sandbox, this.#trial.signal);
    const artifacts = await this.#readArtifacts(step);
    return step.patch
      ? (await this.#withWholePatch(step, artifacts, await this.snapshot())).artifacts
      : artifacts;
  }

  /**
   * Freezes the delivery: stores what the agent changed since `before`, and writes it to the step's folder for people
   * to read.
   */
  async freeze(
    step: Step,
    message: string,
    before: Snapshot,
    secondsLeft: number,
  ): Promise<{ delivery: Delivery; snapshot: Snapshot }> {
    const { task, agent, store, secrets, signal } = this.#trial;
    const [hasProcesses, snapshot, read] = await this.#retryWithoutLeftovers(async () => {
      await runHooks(step, this.sandbox, signal);
      const isLive = await this.hasProcesses();
      const readAll = async (): Promise<[Snapshot, CollectedArtifact[]]> => [
        await this.snapshot(),
        await this.#readArtifacts(step),
      ];
      // Reading takes time, in which a process that the agent left could keep working past the limit.
      const isLate = isLive && secondsLeft < LONGEST_USUAL_FREEZE_SEC;
      return [isLive, ...(await (isLate ? whileSuspended(this.sandbox, readAll) : readAll()))] as const;
    });
    const { artifacts, leftOut: notInPatch } = await this.#withWholePatch(step, read, snapshot);
    const folder = store.folder(step.id);
    await folder.show("agent", relativeTo(PATHS.agentLogs, snapshot.files));
    await folder.show("artifacts", artifactFiles(artifacts, "destination"));
    await folder.write("artifacts/manifest.json", `${JSON.stringify(manifestOf(artifacts), null, 2)}\n`);

    const leftOut = [...this.#recorder.takeLeftOut(), ...notInPatch];
    const leftServices = hasProcesses && !(await this.#hasOnlyDatabases());
    const hadServices = leftServices || Boolean(task.environment.compose?.sidecars.length);
    const isShared = probesOf(task).some(({ place }) => place.kind === "shared");
    if (isShared && !agent.usesSolution)
      this.#toolChanges = withToolChanges(this.#toolChanges, before, snapshot, this.sandbox.workdir);
    this.#lastFrozen = { snapshot, blob: await putSnapshot(store.objects, snapshot, this.#lastFrozen) };
    const delivery: Delivery = {
      snapshot: this.#lastFrozen.blob,
      artifacts: await store.objects.putJson(artifacts),
      message: await store.objects.putJson(secrets.maskText(message)),
      ...(hadServices && { hadServices }),
      ...(this.lostServices && { lostServices: true }),
      ...(this.#toolChanges.length > 0 && { toolChanges: await store.objects.putJson(this.#toolChanges) }),
      ...(leftOut.length > 0 && { leftOut }),
    };
    await store.objects.flush();
    return { delivery, snapshot };
  }

  /** Freezes the work so far. What the agent does to its tools afterwards is still compared with `before`. */
  async freezeCopy(step: Step, message: string, before: Snapshot): Promise<Delivery> {
    const toolChanges = this.#toolChanges;
    const { delivery } = await this.freeze(step, message, before, 0);
    this.#toolChanges = toolChanges;
    return delivery;
  }

  /** Databases that the agent has reset are new processes, but start again with any sandbox, and are never graded. */
  async #hasOnlyDatabases(): Promise<boolean> {
    const { task, signal } = this.#trial;
    if (!task.environment.setup?.databases) return false;
    return this.#retryWithoutLeftovers(
      async () => !(await this.hasProcesses(await databaseHolders(this.sandbox, signal))),
    );
  }

  #readArtifacts(step: Step): Promise<CollectedArtifact[]> {
    const { store, secrets, signal } = this.#trial;
    const recorderOf = (shell: Shell): Recorder =>
      shell === this.sandbox ? this.#recorder : new Recorder(shell, store.objects, secrets);
    const large = new LargeArtifacts(this.#trial, step, this.sandbox, this.#base);
    return collectArtifacts(step, this.sandbox, recorderOf, large, signal);
  }

  async #withWholePatch(
    { patch }: Step,
    artifacts: CollectedArtifact[],
    snapshot: Snapshot,
  ): ReturnType<typeof withWholePatch> {
    return patch
      ? withWholePatch(this.#trial, patch, artifacts, snapshot, this.sandbox.workdir)
      : { artifacts, leftOut: [] };
  }

  /**
   * A process that the agent left can kill Holdout's own programs in the sandbox. That must not make the step
   * unscored.
   */
  async #retryWithoutLeftovers<Value>(work: () => Promise<Value>): Promise<Value> {
    try {
      return await work();
    } catch (error) {
      if (isInterruption(this.#trial, error)) throw error;
      await this.sandbox.forceKillAll();
      return work();
    }
  }

  close(): Promise<void> {
    return this.sandbox.close();
  }

  async #restore(delivery: Delivery): Promise<void> {
    const { objects } = this.#trial.store;
    const snapshot = await getSnapshot(objects, delivery.snapshot);
    this.lostServices = Boolean(delivery.hadServices ?? delivery.lostServices);
    if (delivery.toolChanges) this.#toolChanges = await objects.getJson(delivery.toolChanges);
    await this.sandbox.remove([...hiddenBy(snapshot)]);
    await this.sandbox.write(toUploads(snapshot.files, this.#trial.store.objects));
  }
}
