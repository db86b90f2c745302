import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { assertPeers, which } from "./internals.mjs";
import { AT_ONCE, folder, holdoutRun, MAIN, ms, row, timed, works } from "./measure.mjs";
import { FILES } from "./one-line-task.mjs";
import { cpuMs, family, memoryMb, read, until, whileRunning } from "./processes.mjs";

const [TRIALS, HELD, OPEN, WORKERS] = [500, 200, 8000, 5];
/** Longer than the default `--worker-timeout`, so that a worker which is wrongly taken for dead shows. */
const WATCHED_MS = 45_000;
const ORACLE = ["-a", "oracle"];
const NO_SANDBOX_TASKS = fileURLToPath(new URL("../examples/swe-lancer/sample.json", import.meta.url));

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

async function withServer(own, work) {
  if (!which("temporal")) throw new Error("Temporal's command line must be on PATH.");
  assertPeers("@temporalio/", "It");
  const port = await freePort();
  // The user's own settings could lead to a team's real server.
  for (const name of Object.keys(process.env)) if (name.startsWith("TEMPORAL_")) delete process.env[name];
  Object.assign(process.env, {
    TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
    TEMPORAL_CONFIG_FILE: join(folder(), "none.toml"),
  });
  const flags = ["--headless", "--ip", "127.0.0.1", "--port", String(port), ...own];
  return whileRunning(
    spawn("temporal", ["server", "start-dev", ...flags], { stdio: "ignore" }),
    async (server) => {
      await until(() => works(["temporal", "operator", "namespace", "describe", "-n", "default"]));
      return work(server);
    },
  );
}

function withWorker(slots, work, env = process.env) {
  const args = [MAIN, "worker", "-n", String(slots), "--queue", `of-${slots}`];
  return whileRunning(
    spawn(process.execPath, args, { stdio: ["ignore", "pipe", "ignore"], env }),
    async (worker) => {
      await once(worker.stdout, "readable");
      if (!worker.stdout.read()) throw new Error('"holdout worker" did not start. Run it to see why.');
      return work(worker, ["--engine", "temporal", "--queue", `of-${slots}`]);
    },
  );
}

/** What each of the three processes does for a trial that does next to nothing. */
function throughput(server) {
  return withWorker(AT_ONCE, async (worker, flags) => {
    const task = folder(FILES);
    await holdoutRun(task, "bubblewrap", 1, { flags: [...ORACLE, ...flags] });
    const before = [server, worker].map(cpuMs);
    const client = await holdoutRun(task, "bubblewrap", TRIALS, { flags: [...ORACLE, ...flags] });
    const [ofServer, ofWorker] = [server, worker].map(
      (each, index) => (cpuMs(each) - before[index]) / TRIALS,
    );
    const figures = `CPU: server ${ms(ofServer)}, worker ${ms(ofWorker)}, client ${ms(client.cpuMs / TRIALS)}`;
    return row("A trial through Temporal, in ms", figures, client.each);
  });
}

function holding() {
  return withWorker(HELD, async (worker, flags) => {
    const task = folder({ ...FILES, "solution/solve.sh": `${FILES["solution/solve.sh"]}exec sleep 86399\n` });
    const idle = memoryMb(worker);
    const args = [
      MAIN,
      "run",
      task,
      "--sandbox",
      "bubblewrap",
      "-k",
      String(HELD),
      ...ORACLE,
      ...flags,
      "-o",
      join(folder(), "run"),
    ];
    const asleep = () =>
      family(worker.pid).filter((pid) => read(pid, "cmdline") === "sleep\x0086399\0").length;
    return whileRunning(spawn(process.execPath, args, { stdio: "ignore" }), async () => {
      // A process may end while it is looked at.
      await until(() =>
        Promise.resolve()
          .then(() => asleep() === HELD)
          .catch(() => false),
      );
      const figures = `${HELD} at once; the idle worker has ${idle.toFixed(0)} MB`;
      return row("A worker's memory for a waiting trial, in MB", figures, (memoryMb(worker) - idle) / HELD);
    });
  });
}

function withWorkers(count, slots, env, work, workers = []) {
  const next = (worker, flags) =>
    count === 1
      ? work([...workers, worker], flags)
      : withWorkers(count - 1, slots, env, work, [...workers, worker]);
  return withWorker(slots, next, env);
}

/** A model that never answers, so that each trial stays open in its one call. */
async function withSilentModel(work) {
  const calls = { made: 0, open: 0 };
  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    calls.made += 1;
    calls.open += 1;
    response.on("close", () => calls.open--);
    request.resume();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const env = { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`, OPENAI_API_KEY: "dummy" };
  return work(calls, { ...process.env, ...env }).finally(() => server.close().closeAllConnections());
}

/** How many requests Temporal's front end has had, by the server's own count. */
async function requestsTo(metricsPort) {
  const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  const counts = metrics.matchAll(/^service_requests\{.*service_name="frontend".*\} (\S+)$/gm);
  return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
}

/** The real client and workers, with no flag for the timeout. One worker is then killed, and then the run is stopped. */
async function manyOpen({ server, metricsPort, workers, client, calls, open }) {
  const secondsUntil = async (isSo) => (await timed(() => until(isSo))) / 1000;
  const rise = await secondsUntil(() => calls.open >= open);
  const usage = async () => [
    cpuMs(server),
    workers.reduce((sum, worker) => sum + cpuMs(worker), 0),
    await requestsTo(metricsPort),
  ];
  const before = await usage();
  await sleep(WATCHED_MS);
  const [ofServer, ofWorkers, requests] = (await usage()).map(
    (now, index) => (now - before[index]) / WATCHED_MS,
  );
  const steady = `${(requests * 1000).toFixed(0)} requests a second, ${memoryMb(server).toFixed(0)} MB; workers ${ofWorkers.toFixed(2)} cores`;
  const rows = [
    row(
      `Trials open at the defaults`,
      `all in ${rise.toFixed(0)} s; ${calls.made - open} done twice`,
      calls.open,
      { atLeast: OPEN },
    ),
    row("The server's cores while they wait", steady, ofServer),
  ];

  workers[0].kill("SIGKILL");
  await until(() => calls.open < open);
  const first = await secondsUntil(() => calls.made > open);
  const lost = calls.made - calls.open;
  const last = first + (await secondsUntil(() => calls.open >= open));
  const moved = `the first after ${first.toFixed(0)} s; it had ${lost}, and ${calls.made - open} were done again`;
  rows.push(row("Seconds until a killed worker's trials all run again", moved, last));
  client.kill("SIGINT");
  return [
    ...rows,
    row("Seconds until Ctrl-C has stopped them all", "", await secondsUntil(() => calls.open === 0)),
  ];
}

export function cluster() {
  const onDisk = ["--db-filename", join(folder(), "temporal.db")];
  return withServer(onDisk, async (server) => [await throughput(server), await holding()]);
}

export async function crowd(open = OPEN) {
  const metricsPort = await freePort();
  // Each worker has room for its share of a dead one's trials.
  const slots = Math.ceil(open / (WORKERS - 1));
  const args = [MAIN, "run", NO_SANDBOX_TASKS, "-m", "openai:m", "--limit", "1", "-k", String(open)];
  return withServer(["--metrics-port", String(metricsPort)], (server) =>
    withSilentModel((calls, env) =>
      withWorkers(WORKERS, slots, env, (workers, flags) =>
        whileRunning(
          spawn(process.execPath, [...args, ...flags, "-o", join(folder(), "run")], { stdio: "ignore" }),
          (client) => manyOpen({ server, metricsPort, workers, client, calls, open }),
        ),
      ),
    ),
  );
}
