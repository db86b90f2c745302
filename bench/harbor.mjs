import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { once, which } from "./internals.mjs";
import { AT_ONCE, folder, median, run, works } from "./measure.mjs";

/** The one that `HARBOR` names, or else the current release from PyPI in a new virtual environment. */
const findHarbor = once(async () => {
  if (process.env.HARBOR) return process.env.HARBOR;
  const versions = join(process.env.PYENV_ROOT ?? join(homedir(), ".pyenv"), "versions");
  const ofPyenv = existsSync(versions)
    ? readdirSync(versions).map((each) => join(versions, each, "bin/python3"))
    : [];
  for (const python of ["python3", "python3.14", "python3.13", "python3.12", ...ofPyenv]) {
    if (!(await works([python, "-c", "import sys, venv; sys.exit(sys.version_info < (3, 12))"]))) continue;
    const venv = folder();
    await run([python, "-m", "venv", venv]);
    await run([join(venv, "bin/pip"), "install", "--quiet", "harbor"]);
    return join(venv, "bin/harbor");
  }
  throw new Error("Harbor needs Python 3.12 or later. Install that, or name its command in HARBOR.");
});

/** Harbor calls Compose only as a plugin. */
async function composeEnv() {
  if ((await works(["docker", "compose", "version"])) || !which("docker-compose")) return {};
  const config = folder();
  mkdirSync(join(config, "cli-plugins"));
  symlinkSync(which("docker-compose"), join(config, "cli-plugins/docker-compose"));
  return { DOCKER_CONFIG: config };
}

/** By Harbor's own record of each trial, which leaves out the seconds that its command takes to start. */
export async function timeHarbor(task, { trials = 6, atOnce = AT_ONCE } = {}) {
  const [harbor, jobs] = [await findHarbor(), folder()];
  const env = {
    ...process.env,
    ...(await composeEnv()),
    HARBOR_TELEMETRY: "0",
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
  };
  const flags = [
    "-a",
    "oracle",
    "-k",
    String(trials),
    "-n",
    String(atOnce),
    "-o",
    jobs,
    "--job-name",
    "job",
    "--no-delete",
  ];
  await run([harbor, "run", "-p", task, ...flags], { env });
  const results = readdirSync(join(jobs, "job"))
    .map((name) => join(jobs, "job", name, "result.json"))
    .filter((path) => existsSync(path))
    .map((path) => JSON.parse(readFileSync(path, "utf8")));
  const failed = results.find((result) => result.verifier_result?.rewards?.reward !== 1);
  if (failed || results.length === 0)
    throw new Error(`Harbor's trial failed: ${failed?.exception_info?.exception_message}`);
  const until = (end) =>
    median(results.map((result) => Date.parse(end(result)) - Date.parse(result.started_at)));
  return {
    version: (await run([harbor, "--version"], { env })).trim(),
    verdict: until(({ verifier }) => verifier.finished_at),
    whole: until(({ finished_at }) => finished_at),
  };
}
