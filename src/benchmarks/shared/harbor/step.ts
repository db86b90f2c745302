import { join, posix } from "node:path";
import { InputError } from "../../../core/errors.ts";
import type { Folder } from "../../../core/files.ts";
import { PATHS, scriptCommand } from "../../../core/paths.ts";
import type { Artifact, Environment, Probe, Step } from "../../../core/task.ts";
import { Memo } from "../../../lib/memo.ts";
import { openFolder } from "../../../lib/os/folders.ts";
import { isFile, isFolder, readText } from "../../../lib/parse/text-file.ts";
import { readGold } from "../gold.ts";
import { type Definition, readDefinition, toEnvironment, toHealthcheck, toNetwork } from "./environment.ts";
import { withoutCanary } from "./instruction.ts";
import type { StepTable, TaskTable } from "./schema.ts";
import { MINED_PATCH } from "./setup.ts";

const TEST_COMMAND = `{ ${scriptCommand(`${PATHS.tests}/test.sh`)}; } >${PATHS.verifierLogs}/test-stdout.txt 2>&1`;

/** Reads the steps of one task. A task with no `[[steps]]` is read as one step whose folder is the task's. */
export class StepReader {
  readonly #root: string;
  readonly #isFromWindows: boolean;
  readonly #rewardMax: number | undefined;
  readonly #task: TaskTable;
  readonly #environment: Environment;
  readonly #ignored: string | undefined;
  readonly #folders = new Memo<Folder>();
  readonly #definitions = new Memo<Definition | null>();

  constructor(
    root: string,
    task: TaskTable,
    environment: Environment,
    { isFromWindows, rewardMax }: { isFromWindows: boolean; rewardMax?: number },
  ) {
    this.#rewardMax = rewardMax;
    this.#root = root;
    this.#isFromWindows = isFromWindows;
    this.#task = task;
    this.#environment = environment;
    const ignoreFile = join(root, ".harborignore");
    this.#ignored = isFile(ignoreFile) ? readText(ignoreFile) : undefined;
  }

  async read(step: StepTable, folder: string): Promise<Step> {
    const { agent, verifier, artifacts } = this.#task;
    const instruction = join(folder, "instruction.md");
    if (!isFile(instruction))
      throw new InputError(`${instruction}: this file is missing. Write what the agent is to do in it.`);
    return {
      id: step.name,
      instruction: withoutCanary(readText(instruction)),
      setup:
        folder === this.#root ? undefined : await readSetup(join(folder, "workdir"), this.#isFromWindows),
      healthcheck: toHealthcheck(step.healthcheck),
      agent: {
        user: step.agent.user ?? agent.user,
        timeoutSec: step.agent.timeout_sec ?? agent.timeout_sec ?? null,
        network: toNetwork(step.agent) ?? toNetwork(agent) ?? this.#environment.network,
        env: {},
      },
      solution: await this.#solution(folder),
      gold: readGold(join(folder, "gold.json")),
      collect: [...verifier.collect, ...step.verifier.collect].map(
        ({ command, service, user, timeout_sec }) => ({
          command,
          service: sidecarName(service),
          user,
          timeoutSec: timeout_sec,
        }),
      ),
      artifacts: toArtifacts([...artifacts, ...step.artifacts]),
      patch: this.#environment.setup && { path: MINED_PATCH, appliesTo: "index" },
      checks: [
        {
          id: "verifier",
          visibility: "held-out",
          scorer: "reward",
          probe: await this.#probe(step, folder),
          data: this.#rewardMax && { rewardMax: this.#rewardMax },
        },
      ],
      gate: step.min_reward,
    };
  }

  async #solution(folder: string): Promise<Step["solution"]> {
    const path = [folder, this.#root].map((each) => join(each, "solution")).find(isFolder);
    return path && isFile(join(path, "solve.sh"))
      ? { files: await this.#open(path), env: this.#task.solution.env }
      : undefined;
  }

  async #probe({ verifier: own }: StepTable, folder: string): Promise<Probe> {
    const { verifier: common } = this.#task;
    const modeOf = (table: typeof own): string | undefined =>
      table.environment_mode ?? (table.environment && "separate");
    const isSealed = (modeOf(own) ?? modeOf(common)) === "separate";
    const image = isSealed
      ? ((await this.#definition(own, folder)) ?? (await this.#definition(common, this.#root)))
      : null;
    const environment = isSealed ? this.#sealedEnvironment(own, image) : this.#environment;
    return {
      place: isSealed ? { kind: "sealed", environment } : { kind: "shared" },
      tests: image ? [] : await this.#tests(folder),
      command: TEST_COMMAND,
      user: own.user ?? common.user,
      timeoutSec: own.timeout_sec,
      network: toNetwork(own) ?? toNetwork(common) ?? environment.network,
      env: { ...common.env, ...own.env },
    };
  }

  #definition({ environment }: StepTable["verifier"], folder: string): Promise<Definition | null> {
    const image = environment?.docker_image;
    return this.#definitions.get(`${image} ${folder}`, () =>
      readDefinition(image, join(folder, "tests"), true),
    );
  }

  #sealedEnvironment(own: StepTable["verifier"], image: Definition | null): Environment {
    const { system, files, setup, compose, users } = this.#environment;
    const table = own.environment ?? this.#task.verifier.environment;
    // The agent's healthcheck waits for the agent's services, which a verifier's own image need not have.
    const inherited = { ...this.#task.environment, healthcheck: undefined };
    const environment = toEnvironment(table ?? inherited, image ?? { system, files, setup, compose }, users);
    // Where Holdout places the task's files, they belong where the agent had them.
    return environment.files || environment.setup
      ? { ...environment, workdir: environment.workdir ?? this.#environment.workdir }
      : environment;
  }

  async #tests(folder: string): Promise<Folder[]> {
    const paths = [...new Set([this.#root, folder])].map((each) => join(each, "tests")).filter(isFolder);
    const script = this.#environment.os === "windows" ? "test.bat" : "test.sh";
    if (!paths.some((path) => isFile(join(path, script)))) {
      throw new InputError(
        `${join(folder, "tests", script)}: this file is missing. Add a script that writes 0 or 1 to /logs/verifier/reward.txt.`,
      );
    }
    return Promise.all(paths.map((path) => this.#open(path)));
  }

  #open(path: string): Promise<Folder> {
    return this.#folders.get(path, () => openFolder(path, { ignore: this.#ignored, mendScripts: true }));
  }
}

async function readSetup(folder: string, mendScripts: boolean): Promise<Step["setup"]> {
  if (!isFolder(folder)) return undefined;
  return {
    files: await openFolder(folder, { mendScripts }),
    command: isFile(join(folder, "setup.sh")) ? 'bash "$PWD/setup.sh"' : undefined,
  };
}

function sidecarName(service: string): string | undefined {
  return service === "main" ? undefined : service;
}

function toArtifacts(tables: TaskTable["artifacts"]): Artifact[] {
  const artifacts = tables.map(({ source, destination, exclude, service }) => {
    const path = posix.normalize(source).replace(/(.)\/$/, "$1");
    return {
      source: path,
      destination: destination || path.replace(/^\//, ""),
      exclude,
      service: sidecarName(service),
    };
  });
  if (artifacts.some(({ source, service }) => source === PATHS.artifacts && !service)) return artifacts;
  return [{ source: PATHS.artifacts, destination: PATHS.artifacts.slice(1), exclude: [] }, ...artifacts];
}
