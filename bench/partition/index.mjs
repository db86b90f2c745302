// A cluster whose parts share no network and no files, and lose touch. docs/cluster.md has the method.
import { once } from "node:events";
import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { which } from "../internals.mjs";
import { MAIN, row } from "../measure.mjs";
import { until } from "../processes.mjs";
import { Network } from "./network.mjs";
import { issueCertificates, startModel, startStorage, startTemporal } from "./servers.mjs";
import { CALL_USD, EXPECTED, MINED_TURN, prepareTasks } from "./tasks.mjs";

const ONE_WAY_MS = 25;
/** A worker that is back has this long to remove what it has written since the run ended. */
const CLEANING_SEC = 90;
const PROGRAMS = [
  "temporal-server",
  "temporal-sql-tool",
  "temporal",
  "weed",
  "psql",
  "bwrap",
  "ip",
  "openssl",
];

/**
 * A cut from Temporal and the storage ends when `lasts` resolves. The model stays within everybody's reach, and the
 * worker timeout is the default, 30 s.
 */
const CUTS = {
  short: { what: "a worker cut off for 20 s", lasts: () => sleep(20_000) },
  outage: { what: "everybody cut off for 45 s", lasts: () => sleep(45_000), isEverybody: true },
  long: { what: "a worker back in mid-run", lasts: ({ takeover }) => takeover(), isLost: true },
  gone: { what: "a worker back after the run", lasts: ({ running }) => running, isLost: true },
};

async function startCluster(network) {
  const machines = ["temporal", "storage", "model", "client", "w1", "w2", "w3"].map((name) =>
    network.add(name),
  );
  const [temporal, storage, provider, client, ...workers] = machines;
  await issueCertificates(machines);
  const [temporalEnv, bucket, model, args] = await Promise.all([
    startTemporal(temporal),
    startStorage(storage),
    startModel(provider),
    prepareTasks(client),
  ]);
  for (const { env } of [client, ...workers]) Object.assign(env, temporalEnv, bucket.env);
  const startWorker = async ({ name, env, start, log }) => {
    Object.assign(env, model.env, { OPENAI_API_KEY: `dummy-key-of-${name}` });
    const { stdout } = start([process.execPath, MAIN, "worker", "-n", "3"], "pipe");
    await once(stdout, "readable");
    if (!stdout.read()) throw new Error(readFileSync(log, "utf8"));
  };
  await Promise.all(workers.map(startWorker));
  return { network, servers: [temporal, storage], client, workers, bucket, calls: model.calls, args };
}

/** The worker that has the mined task, once that is in mid-turn and the worker has finished another turn. */
async function busyWorker({ workers, calls }, running) {
  const find = () => calls.find(({ turn, call }) => turn === MINED_TURN && call === 2)?.worker;
  const isBusy = () => calls.some(({ worker, turn }) => worker === find() && turn.endsWith("s2"));
  await Promise.race([until(isBusy), running]);
  return workers.find(({ name }) => name === find());
}

async function runWithCut(cluster, name) {
  const { network, servers, client, workers, calls, args } = cluster;
  const { what, lasts, isEverybody, isLost } = CUTS[name];
  const flags = ["--engine", "temporal", "--store", "s3://runs", "--budget", "100", "-o", name, "--json"];
  calls.length = 0;
  const running = client.run([process.execPath, MAIN, "run", ...args, ...flags]);
  const busy = await busyWorker(cluster, running);
  const cutOff = isEverybody ? [client, ...workers] : [busy];
  const [mend, from] = [network.cut(cutOff, servers), Date.now()];
  const takenOver = () => calls.find(({ turn, worker }) => turn === MINED_TURN && worker !== busy.name);
  await lasts({ running, takeover: () => until(takenOver) });
  mend();
  const during = calls.filter(({ at, worker }) => at > from && cutOff.some(({ name }) => name === worker));
  const { trials, entries } = JSON.parse(await running);

  const journal = readFileSync(join(client.disk, name, "journal.jsonl"), "utf8");
  const count = (type) => journal.split(`"type":"${type}"`).length - 1;
  const passed = trials.filter(({ status }) => status === "passed").length;
  const twice = count("finished") - EXPECTED.trials + count("delivered") - EXPECTED.turns;
  const redone = calls.filter(({ call }) => call === 1).length - EXPECTED.turns;
  const figures = [
    `${passed} of ${EXPECTED.trials} passed, ${twice} counted twice, ${redone} turns begun again`,
    ...(isLost ? [`taken over after ${((takenOver().at - from) / 1000).toFixed(0)} s`] : []),
    `the model had ${calls.length} calls for ${EXPECTED.calls}, ${during.length} of them from behind the cut`,
    `the report counts ${Math.round(entries.reduce((sum, each) => sum + each.cost_usd, 0) / CALL_USD)}`,
    `${await keysLeftBy(busy, cluster)} keys are left`,
  ];
  const faults = EXPECTED.trials - passed + Math.abs(twice) + (isLost ? paidTwice(calls, from) : redone);
  return row(`Faults with ${what}`, figures.join("; "), faults, { atMost: 0 });
}

/** The keys in the bucket, once the worker has given up each trial that went to another and has had time to clean up. */
async function keysLeftBy(worker, { bucket, calls }) {
  const turnsOf = (isOwn) =>
    calls.filter((call) => (call.worker === worker.name) === isOwn).map(({ turn }) => turn);
  const lost = new Set(turnsOf(true).filter((turn) => turnsOf(false).includes(turn))).size;
  const deadline = Date.now() + CLEANING_SEC * 1000;
  const gaveUp = () => readFileSync(worker.log, "utf8").split("Gave up a trial").length - 1;
  await until(
    async () => Date.now() > deadline || (gaveUp() >= lost && (await bucket.keysLeft()).length === 0),
  );
  truncateSync(worker.log);
  return (await bucket.keysLeft()).length;
}

/**
 * How many turns were paid for twice. A turn that was under way when its worker was lost is begun again, as it must be
 * for a dead worker. It counts only if that worker had been heard to finish it, or went on beside the other.
 */
function paidTwice(calls, lostAt) {
  const turns = [...new Set(calls.map(({ turn }) => turn))].map((name) =>
    calls.filter(({ turn }) => turn === name),
  );
  return turns.filter((own) => {
    const restart = own.findLastIndex(({ call }) => call === 1);
    if (restart === 0) return false;
    const [task, step] = own[0].turn.split("/");
    const wasFinished = calls.some(
      ({ turn, at }) => at < lostAt && turn.startsWith(`${task}/`) && turn > `${task}/${step}`,
    );
    const afterLoss = own.filter(({ at, worker }) => at > lostAt && worker !== own[restart].worker);
    return wasFinished || afterLoss.length > 1;
  }).length;
}

export function partition(cuts = Object.keys(CUTS)) {
  const missing = PROGRAMS.filter((program) => !which(program));
  if (missing.length > 0 || process.getuid() !== 0)
    throw new Error(
      `It needs root, and on PATH: ${PROGRAMS.join(", ")}. docs/cluster.md says how to get them.`,
    );
  return Network.with(ONE_WAY_MS, async (network) => {
    const cluster = await startCluster(network);
    const rows = [];
    for (const name of cuts) rows.push(await runWithCut(cluster, name));
    return rows;
  });
}
