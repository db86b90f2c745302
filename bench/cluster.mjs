import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { assertPeers, which } from "./internals.mjs";
import { AT_ONCE, folder, holdoutRun, MAIN, ms, row, timed, works } from "./measure.mjs";
import { FILES } from "./one-line-task.mjs";

const [TRIALS, HELD, OPEN] = [500, 200, 8000];
const [SILENCE_SEC, MS_PER_TICK] = [300, 10];
const BETWEEN_HEARTBEATS_MS = (SILENCE_SEC * 1000) / 3;

const read = (pid, name) => readFileSync(`/proc/${pid}/${name}`, "utf8");

function cpuMs({ pid }) {
  const [user, system] = read(pid, "stat").split(") ")[1].split(" ").slice(11);
  return (Number(user) + Number(system)) * MS_PER_TICK;
}

function family(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((thread) =>
    read(pid, `task/${thread}/children`).split(" ").filter(Boolean),
  );
  return [pid, ...children.flatMap(family)];
}

/** With all that it has started, and shared pages counted once. */
function memoryMb({ pid }) {
  const kbOf = (each) => Number(/^Pss: +(\d+)/m.exec(read(each, "smaps_rollup"))?.[1] ?? 0);
  return family(pid).reduce((sum, each) => sum + kbOf(each), 0) / 1024;
}

async function until(isSo) {
  for (let tries = 0; !(await isSo()); tries++) {
    if (tries === 2400) throw new Error("It did not come up in ten minutes.");
    await sleep(250);
  }
}

async function whileRunning(child, work) {
  const ended = once(child, "exit");
  try {
    return await work(child);
  } finally {
    child.kill("SIGKILL");
    await ended;
  }
}

async function withServer(storage, work) {
  if (!which("temporal")) throw new Error("Temporal's command line must be on PATH.");
  assertPeers("@temporalio/", "It");
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  // The user's own settings could lead to a team's real server.
  for (const name of Object.keys(process.env)) if (name.startsWith("TEMPORAL_")) delete process.env[name];
  Object.assign(process.env, {
    TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
    TEMPORAL_CONFIG_FILE: join(folder(), "none.toml"),
  });
  const flags = ["--headless", "--ip", "127.0.0.1", "--port", String(port), ...storage];
  return whileRunning(
    spawn("temporal", ["server", "start-dev", ...flags], { stdio: "ignore" }),
    async (server) => {
      await until(() => works(["temporal", "operator", "namespace", "describe", "-n", "default"]));
      return work(server);
    },
  );
}

function withWorker(slots, work) {
  const args = [MAIN, "worker", "-n", String(slots), "--queue", `of-${slots}`];
  return whileRunning(
    spawn(process.execPath, args, { stdio: ["ignore", "pipe", "ignore"] }),
    async (worker) => {
      await once(worker.stdout, "readable");
      if (!worker.stdout.read()) throw new Error('"holdout worker" did not start. Run it to see why.');
      return work(worker, ["-a", "oracle", "--engine", "temporal", "--queue", `of-${slots}`]);
    },
  );
}

/** What each of the three processes does for a trial that does next to nothing. */
function throughput(server) {
  return withWorker(AT_ONCE, async (worker, flags) => {
    const task = folder(FILES);
    await holdoutRun(task, "bubblewrap", 1, flags);
    const before = [server, worker].map(cpuMs);
    const client = await holdoutRun(task, "bubblewrap", TRIALS, flags);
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

/** The real workflows, with activities that only send a worker's heartbeats. */
async function manyOpen(server) {
  const { heartbeat } = await import("@temporalio/activity");
  const { Client } = await import("@temporalio/client");
  const { DefaultLogger, NativeConnection, Runtime, Worker } = await import("@temporalio/worker");
  Runtime.install({ logger: new DefaultLogger("ERROR"), shutdownSignals: [] });
  const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
  let started = 0;
  let end;
  const ended = new Promise((resolve) => {
    end = resolve;
  });
  const attempt = () => {
    started += 1;
    const beating = setInterval(heartbeat, BETWEEN_HEARTBEATS_MS);
    return ended.finally(() => clearInterval(beating));
  };
  const workflowsPath = fileURLToPath(new URL("../dist/cluster/workflows.js", import.meta.url));
  const worker = await Worker.create({
    connection,
    maxConcurrentActivityTaskExecutions: OPEN,
    maxHeartbeatThrottleInterval: "1s",
    taskQueue: "open",
    workflowsPath,
    activities: { attempt },
  });
  const ticket = {
    ...{ job: "open", depot: "", queue: "open", phases: ["attempt"] },
    ...{ trials: OPEN, atOnce: OPEN, silenceSec: SILENCE_SEC },
  };
  const watch = async () => {
    const terms = { workflowId: "open", taskQueue: "open", args: [ticket] };
    await new Client({ connection }).workflow.start("holdoutRun", terms);
    const rise = await timed(() => until(() => started >= OPEN));
    const before = cpuMs(server);
    await sleep(BETWEEN_HEARTBEATS_MS);
    const [cores, memory] = [(cpuMs(server) - before) / BETWEEN_HEARTBEATS_MS, memoryMb(server)];
    const figures = `${memory.toFixed(0)} MB; all open in ${(rise / 1000).toFixed(0)} s; ${started - OPEN} taken for dead`;
    return row("The server's cores with 8,000 trials open", figures, cores);
  };
  const result = await worker.runUntil(watch().finally(() => end(null)));
  await connection.close();
  return result;
}

export function cluster() {
  const onDisk = ["--db-filename", join(folder(), "temporal.db")];
  return withServer(onDisk, async (server) => [await throughput(server), await holding()]);
}

export async function crowd() {
  return [await withServer([], manyOpen)];
}
