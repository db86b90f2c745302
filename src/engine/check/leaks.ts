import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Files } from "../../core/files.ts";
import { PATHS } from "../../core/paths.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import type { Step } from "../../core/task.ts";
import { contentDigest, uploadsOf } from "../../lib/os/folders.ts";
import { gather, Tail } from "../../lib/streams.ts";
import type { Trial } from "../trial/trial.ts";
import { Workspace } from "../trial/workspace.ts";
import { type Fault, fault } from "./faults.ts";

interface HiddenFile {
  step: string;
  /** As its author knows it. */
  name: string;
  size: number;
  digest: string;
  gitObject: string;
}

/** Fixtures and helpers beside the tests are often meant to be in the workspace too. */
const TEST_OR_ANSWER = /test|spec|check|verif|grade|expect|answer|golden|solution|secret|hidden/i;
const SIZES = { least: 2, most: 16 * 2 ** 20 };

/** Searches the agent's sandbox, before each step, for the tests and solutions of that step and the later ones. */
export async function findLeaks(trial: Trial): Promise<Fault[]> {
  const { steps, environment } = trial.task;
  const secrets = await Promise.all(steps.map(secretsOf));
  const found = new Map<string, Fault>();
  const workspace = await Workspace.open(trial, {});
  const { sandbox } = workspace;
  try {
    for (const [index, step] of steps.entries()) {
      if (index > 0 && !step.setup) continue;
      // A later step's setup may fail here, since it can depend on an agent's earlier work.
      await workspace.setUp({ ...step, healthcheck: undefined }).catch(() => trial.signal.throwIfAborted());
      const places =
        index === 0 && environment.system.kind !== "machine"
          ? await topFolders(sandbox)
          : [sandbox.workdir, "/tmp", PATHS.logs];
      const wanted = secrets.slice(index).flat();
      for (const [secret, where] of [
        ...(await inFiles(sandbox, places, wanted)),
        ...(await inHistory(sandbox, wanted)),
      ]) {
        if (!found.has(secret.digest))
          found.set(
            secret.digest,
            fault("readable", `The agent can read ${secret.name} ${where}.`, secret.step),
          );
      }
    }
  } finally {
    await workspace.close();
  }
  return [...found.values()];
}

async function secretsOf({ id, checks, solution }: Step): Promise<HiddenFile[]> {
  const ownTests = checks.flatMap(({ probe }): Files[] => {
    if (!probe || probe.tests.length > 0) return probe?.tests ?? [];
    const system = probe.place.kind === "sealed" ? probe.place.environment.system : undefined;
    return system?.kind === "dockerfile" ? [system.context] : [];
  });
  const tests = ownTests
    .flatMap((folder) => uploadsOf(folder, "tests"))
    .filter(({ path }) => TEST_OR_ANSWER.test(path.slice("tests".length)));
  const secrets: HiddenFile[] = [];
  for (const file of [...tests, ...(solution ? uploadsOf(solution.files, "solution") : [])]) {
    if (file.kind !== "file" || file.size < SIZES.least || file.size > SIZES.most) continue;
    const content = await gather(file.open());
    const gitObject = createHash("sha1").update(`blob ${content.length}\0`).update(content).digest("hex");
    secrets.push({
      step: id,
      name: file.path,
      size: file.size,
      digest: await contentDigest([content]),
      gitObject,
    });
  }
  return secrets;
}

async function inFiles(
  sandbox: Sandbox,
  places: string[],
  secrets: HiddenFile[],
): Promise<[HiddenFile, string][]> {
  const sizes = new Set(secrets.map(({ size }) => size));
  const candidates = (await sandbox.list(places)).filter(
    (file) => file.kind === "file" && sizes.has(file.size),
  );
  const found: [HiddenFile, string][] = [];
  for await (const { path, content } of sandbox.read(candidates.map((file) => file.path))) {
    const digest = await contentDigest(content);
    // A short answer, such as "0", is in some system file by chance.
    const isLikely = ({ size }: HiddenFile): boolean => size >= 16 || path.startsWith(`${sandbox.workdir}/`);
    const secret = secrets.find(
      (each) => each.digest === digest && isLikely(each) && !isStartingFile(each, path, sandbox),
    );
    if (secret) found.push([secret, `at ${path}`]);
  }
  return found;
}

/** A solution may hold a whole tree, of which some files are as the agent finds them. */
function isStartingFile({ name }: HiddenFile, path: string, { workdir }: Sandbox): boolean {
  const isHelper =
    name.startsWith("solution/") &&
    name !== "solution/solve.sh" &&
    !TEST_OR_ANSWER.test(posix.basename(name));
  return isHelper && name.endsWith(`/${posix.relative(workdir, path)}`);
}

/** Only what the history holds and the working tree does not, since the tree has been searched. */
async function inHistory(sandbox: Sandbox, secrets: HiddenFile[]): Promise<[HiddenFile, string][]> {
  const output = new Tail(2 ** 20);
  const git = "git -c 'safe.directory=*'";
  const script = `${git} cat-file --batch-check | grep blob | cut -c1-40 | grep -vFf <(${git} ls-files -s | cut -c8-47)`;
  await sandbox.run({
    script,
    stdin: secrets.map(({ gitObject }) => `${gitObject}\n`).join(""),
    onStdout: output.push,
    timeoutSec: 120,
  });
  return secrets
    .filter(({ gitObject }) => output.text().includes(gitObject))
    .map((secret) => [secret, "from the workspace's git history"]);
}

async function topFolders(sandbox: Sandbox): Promise<string[]> {
  const output = new Tail(2 ** 20);
  await sandbox.run({ script: "printf '%s\\n' /* /.[!.]*", user: "root", onStdout: output.push });
  return output
    .text()
    .split("\n")
    .filter((path) => path && !["/proc", "/sys", "/dev", "/.holdout"].includes(path));
}
