import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { HAS_CLUSTER, startRelays, startS3, startTemporal, startWorker } from "../support/cluster.ts";
import {
  filesBelow,
  filesContaining,
  folder,
  NO_SOLUTION,
  rewardIf,
  steps,
  task,
  taskFiles,
  within,
} from "../support/files.ts";
import { again, holdout, run, SHELL_AGENT, statuses, until } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";
import { essence, journalOf } from "../support/runs.ts";
import { replyWith, serve } from "../support/scripted-model.ts";

const ASK = `curl -sf -o /dev/null $OPENAI_BASE_URL/chat/completions -d '{"model": "m"}'`;
/** Listing models is free, so an agent can be held there without a change to its spend. */
const PAUSE = "curl -sf -o /dev/null $OPENAI_BASE_URL/models";
const PRICES = '[prices."openai:m"]\ninput = 0\ncached = 0\noutput = 4\n';
const CALL_USD = 0.004;
const KEYS = ["dummy-key-of-the-first-worker", "dummy-key-of-the-second-worker"];

/** A provider that holds each PAUSE while it is `holding`, and tells whose key asked. */
async function provider() {
  const state = { holding: false, held: [] };
  const server = await serve((request, response) => {
    const tokens = { fresh: 0, cached: 0, written: 0, output: 1000 };
    if (!request.url.endsWith("/models")) return replyWith(request, response, '{"ending": "done"}', tokens);
    if (!state.holding) return response.end("{}");
    state.held.push({ key: request.headers.authorization.replace("Bearer ", ""), response });
  });
  onTestFinished(server.close);
  const release = () => {
    state.holding = false;
    for (const { response } of state.held) response.end("{}");
  };
  const calls = () => server.requests.filter(({ url }) => !url.endsWith("/models"));
  const envOf = (key) => ({ OPENAI_BASE_URL: server.env.OPENAI_BASE_URL, OPENAI_API_KEY: key });
  return Object.assign(state, { release, calls, envOf });
}

const isReady = HAS_CLUSTER && HAS_BUBBLEWRAP && process.getuid() === 0;

describeWith("temporal, weed, bubblewrap and root", isReady, "a cluster", () => {
  let temporal = null;
  beforeAll(async () => {
    temporal = await startTemporal();
  });
  afterAll(() => temporal.kill());

  let queues = 0;
  /** Workers on a queue of their own, and the options and flags of a client that has no key. */
  async function cluster(model, { env = {}, keys = KEYS, workerEnv = {}, ...options } = {}) {
    const queue = ["--queue", `queue-${++queues}`];
    const common = { ...temporal.env, ...env };
    const start = (key, own) =>
      startWorker(
        { ...common, ...own, ...(key && model.envOf(key)) },
        { ...options, flags: [...queue, "-n", "2"] },
      );
    const workers = await Promise.all(keys.map((key) => start(key, workerEnv)));
    const startAnother = async (key) => workers.push(await start(key));
    onTestFinished(() => Promise.all(workers.map((worker) => worker.kill())));
    const client = { sandbox: "bubblewrap", env: common, cwd: folder({ "holdout.toml": PRICES }) };
    return {
      workers,
      startAnother,
      client,
      flags: ["--engine", "temporal", ...queue, "--worker-timeout", "9"],
    };
  }

  it("sends a run with --until-decided in batches, which stop at a budget and, on resume, at the verdict", async () => {
    const model = await provider();
    const { client, flags } = await cluster(model, { keys: KEYS.slice(0, 1) });
    const files = taskFiles({ ...NO_SOLUTION, "instruction.md": `${ASK}; touch done` });
    const tasks = folder(
      Object.assign({}, ...Array.from({ length: 30 }, (_, index) => within(`t${index}`, files))),
    );
    const contenders = ["-a", "nop", ...SHELL_AGENT, "-m", "openai:m"];
    const cut = await run(
      [tasks, ...contenders, "--until-decided", "--budget", String(3.5 * CALL_USD), ...flags],
      client,
    );
    expect([cut.status, cut.report.trials.length, cut.stderr]).toEqual([
      1,
      60,
      expect.stringContaining("is spent"),
    ]);
    const { status, report } = await again("resume", cut.out, ["--budget", "1"], client);
    const [{ verdict, tasks: ran }] = report.comparisons;
    expect([status, verdict, report.trials.length]).toEqual([0, "better", 2 * ran]);
    expect(new Set(report.trials.map(({ sequence }) => sequence.position < ran))).toEqual(new Set([true]));
    expect(ran).toBeLessThan(12);
  });

  it("gives the local engine's report from workers that share no folder, though one is killed and the server restarted", async () => {
    const [model, s3] = [await provider(), await startS3()];
    onTestFinished(s3.kill);
    const source = steps(
      [
        {
          run: `${ASK}; echo a >>log; rm given; head -c 20000000 /dev/urandom >large`,
          test: rewardIf('[ "$(cat log)" = a ]'),
        },
        {
          run: `${PAUSE}; ${ASK}; echo b >>log; echo Done.`,
          test: rewardIf(
            '[ "$(xargs <log)" = "a b" ] && [ ! -e given ] && [ "$(stat -c %s large)" = 20000000 ]',
          ),
          toml: 'verifier.environment_mode = "separate"\nartifacts = ["/app"]',
        },
        { run: "echo c >>log; echo All tests pass.", test: rewardIf("false") },
      ].map((step) => ({ ...step, files: NO_SOLUTION })),
      'environment.network_mode = "no-network"\nenvironment.storage_mb = 100',
      { "environment/given": "" },
    );
    const out = join(folder(), "run");
    const { workers, client, flags } = await cluster(model, {
      env: s3.env,
      hidden: [dirname(source), dirname(out)],
    });
    const args = [source, ...SHELL_AGENT, "-a", "nop", "-m", "openai:m", "-k", "3"];
    const local = await run(args, { ...client, env: model.envOf(KEYS[0]) });
    const localCalls = model.calls().length;

    model.holding = true;
    const running = run([...args, ...flags, "--store", "s3://runs/team"], { ...client, out });
    await until(() => model.held.length === 3);
    await workers[KEYS.indexOf(model.held[0].key)].kill();
    await temporal.kill();
    await temporal.start();
    model.release();
    const { report, status, read, stderr } = await running;

    expect(status, stderr).toBe(0);
    expect(statuses(report.trials[0])).toEqual(["passed", "passed", "TESTS_FAILED"]);
    expect(essence(report)).toEqual(essence(local.report));
    expect(model.calls()).toHaveLength(2 * localCalls);
    const names = (folder) =>
      filesBelow(join(folder, "trials"))
        .map((path) => path.slice(folder.length))
        .sort();
    expect(names(out)).toEqual(names(local.out));
    expect(read("diff.patch", "s2")).toBe(local.read("diff.patch", "s2"));
    expect([await s3.keysLeft(), existsSync(join(out, "cluster"))]).toEqual([[], false]);

    // The snapshots go back out to the worker that is left, and the run folder has them all too.
    for (const engine of ["temporal", "local"]) {
      const regraded = await again("regrade", out, ["--all", "--engine", engine], client);
      expect(regraded.report.trials.map(statuses)).toEqual(report.trials.map(statuses));
    }
  });

  it("has a cut-off worker spend nothing more, and another finish its trial with the services that it needs", async () => {
    const [model, s3] = [await provider(), await startS3()];
    onTestFinished(s3.kill);
    const relays = await startRelays({ ...temporal.env, ...s3.env });
    const own = { env: s3.env, keys: KEYS.slice(0, 1), workerEnv: relays.env };
    const { workers, client, flags, startAnother } = await cluster(model, own);
    const source = steps([
      { run: "sleep 1000 & echo $! >pid" },
      { run: `${PAUSE}; ${ASK}; ${ASK}; ${ASK}`, test: rewardIf('grep -q sleep /proc/"$(cat pid)"/cmdline') },
    ]);
    const callsBy = (key) =>
      model.calls().filter(({ headers }) => headers.authorization.endsWith(key)).length;

    const out = join(folder(), "run");
    model.holding = true;
    const running = run([source, ...SHELL_AGENT, "-m", "openai:m", ...flags, "--store", "s3://runs"], {
      ...client,
      out,
    });
    await until(() => model.held.length === 1);
    const mend = relays.cut();
    const [{ response }] = model.held.splice(0);
    response.end("{}");
    await startAnother(KEYS[1]);
    await until(() => model.held.length === 1);
    const before = callsBy(KEYS[0]);
    mend();
    await until(() => workers[0].said().includes("Gave up a trial"));
    model.release();

    const { trial, status, stderr } = await running;
    expect([status, statuses(trial)], stderr).toEqual([0, ["passed", "passed"]]);
    expect([before, callsBy(KEYS[0])]).toEqual([1, 1]);
    expect(trial.cost_usd).toBeCloseTo(model.calls().length * CALL_USD, 9);
    expect(journalOf(out).match(/"finished"/g)).toHaveLength(1);
    await until(async () => (await s3.keysLeft()).length === 0);
  });

  it("goes on without its client, which resume picks up with nothing counted twice", async () => {
    const model = await provider();
    const token = "a-secret-that-does-not-travel";
    const { client, flags } = await cluster(model, { env: { SERVICE_TOKEN: token } });
    const cwd = folder({
      "holdout.toml": `${PRICES}[agents.own]\ncommand = "bash /holdout-agent/own.sh"\nfiles = "own"\ninstructions = ["rules.md"]`,
      "own/own.sh": 'bash -c "$(cat)"',
      "rules.md": "touch guided",
    });
    const source = steps([
      { run: `${ASK}; echo "Token: $GIVEN_TOKEN"`, test: rewardIf("[ -f guided ]") },
      {
        run: `${PAUSE}; ${ASK}; [ \${#GIVEN_TOKEN} = ${token.length} ] && touch done`,
        test: rewardIf("[ -f done ]"),
      },
    ]);
    const out = join(folder(), "run");
    const args = [
      "-a",
      "own",
      "-m",
      "openai:m",
      "--judge",
      "openai:m",
      "-k",
      "3",
      "--ae",
      "GIVEN_TOKEN=${SERVICE_TOKEN}",
    ];
    model.holding = true;
    const first = holdout(["run", source, ...args, ...flags, "-o", out], { ...client, cwd });
    await until(() => model.held.length === 3 && journalOf(out).includes('"delivered"'));
    first.child.kill("SIGKILL");
    await first;
    expect([token, ...KEYS].flatMap((secret) => filesContaining(out, secret))).toEqual([]);
    model.release();
    await until(() => model.calls().length === 6);

    const { report, status, stderr } = await again("resume", out, [], client);
    expect(status, stderr).toBe(0);
    for (const trial of report.trials) {
      expect(trial).toMatchObject({
        status: "passed",
        cost_usd: 2 * CALL_USD,
        steps: [{ message: "Token: [masked]" }, {}],
      });
      expect(trial.detail.judge_usage.cost_usd).toBeGreaterThan(0);
    }
    expect(journalOf(out).match(/"delivered"/g)).toHaveLength(6);
    const calls = model.calls().length;
    expect((await again("resume", out, [], client)).status).toBe(0);
    expect(model.calls()).toHaveLength(calls);
  });

  it("goes on from each trial's last step when Temporal has forgotten the job", async () => {
    const [model, forgetful] = [await provider(), await startTemporal({ inMemory: true })];
    onTestFinished(forgetful.kill);
    const { client, flags } = await cluster(model, { env: forgetful.env, keys: KEYS.slice(0, 1) });
    const source = steps([
      { run: `${ASK}; touch first` },
      { run: `${PAUSE}; ${ASK}`, test: rewardIf("[ -f first ]") },
    ]);
    model.holding = true;
    const running = run([source, ...SHELL_AGENT, "-m", "openai:m", ...flags], client);
    await until(() => model.held.length === 1);
    await forgetful.kill();
    await forgetful.start();
    await until(() => model.held[0].response.destroyed);
    model.release();

    const { trial, status, stderr, out } = await running;
    expect([status, statuses(trial), model.calls().length], stderr).toEqual([0, ["passed", "passed"], 2]);
    expect([trial.cost_usd, journalOf(out).match(/"delivered"/g).length]).toEqual([2 * CALL_USD, 2]);
  });

  it("holds one budget across its workers, and stops them at Ctrl-C with their spend kept", async () => {
    const model = await provider();
    const { client, flags } = await cluster(model);
    const source = task({ "instruction.md": `${ASK} && ${PAUSE} && touch done` });
    const budget = 0.05;
    const { report, out, status, stderr } = await run(
      [source, ...SHELL_AGENT, "-m", "openai:m", "-k", "24", "--budget", String(budget), ...flags],
      client,
    );
    expect([status, stderr]).toEqual([1, expect.stringContaining("The budget of $0.05 is spent")]);
    expect(new Set(model.calls().map(({ headers }) => headers.authorization)).size).toBe(2);
    expect(report.entries[0].cost_usd).toBeCloseTo(model.calls().length * CALL_USD, 9);
    expect(Math.abs(report.entries[0].cost_usd - budget)).toBeLessThanOrEqual(KEYS.length * CALL_USD);

    model.holding = true;
    const stopped = holdout(["resume", out, "--budget", "1"], client);
    await until(() => model.held.length === 4);
    stopped.child.kill("SIGINT");
    expect((await stopped).status).toBe(1);
    await until(() => model.held.every(({ response }) => response.destroyed));
    model.release();
    const finished = await again("resume", out, [], client);
    expect(finished.report.trials.map((trial) => trial.status)).toEqual(Array(24).fill("passed"));
    expect(finished.report.entries[0].cost_usd).toBeCloseTo(model.calls().length * CALL_USD, 9);
  });

  it("says what a worker lacks, blames no agent for it, and lets a worker finish its trial before it leaves", async () => {
    const { workers, client, flags } = await cluster(null, { keys: [null] });
    const lacking = await run([task(), ...SHELL_AGENT, "-m", "openai:m", ...flags], client);
    expect([lacking.status, lacking.trial.status]).toEqual([1, "unfinished"]);
    expect(lacking.stderr).toMatch(/the worker on .* cannot take it.*OPENAI_API_KEY is not set/);

    const out = join(folder(), "run");
    const source = task({ "instruction.md": "sleep 3; touch done" });
    const running = holdout(["run", source, ...SHELL_AGENT, ...flags, "-o", out], client);
    await until(() => journalOf(out).includes('"started"'));
    workers[0].child.kill("SIGTERM");
    expect((await workers[0].ended()).status).toBe(0);
    await until(() => journalOf(out).includes('"delivered"'));
    running.child.kill("SIGINT");
    await running;
  });

  it("writes nothing where the server or the bucket cannot be used, and says what to set", async () => {
    const closed = await serve(() => {});
    closed.close();
    const args = [task(), "-a", "nop", "--engine", "temporal"];
    const keys = { AWS_ACCESS_KEY_ID: "dummy", AWS_SECRET_ACCESS_KEY: "dummy" };
    const cases = [
      [[], { TEMPORAL_ADDRESS: `127.0.0.1:${closed.port}` }, "Set TEMPORAL_ADDRESS"],
      [[], { ...temporal.env, TEMPORAL_NAMESPACE: "missing" }, "namespace missing"],
      [["--store", "/some/folder"], temporal.env, "Write s3://BUCKET/PREFIX"],
      [
        ["--store", "s3://runs"],
        { ...temporal.env, ...keys, AWS_ENDPOINT_URL: closed.url },
        "AWS_ENDPOINT_URL",
      ],
    ];
    const results = await Promise.all(cases.map(([more, env]) => run([...args, ...more], { env })));
    expect(results.map(({ status, stderr, out }) => [status, stderr, existsSync(out)])).toEqual(
      cases.map(([, , advice]) => [2, expect.stringContaining(advice), false]),
    );
  });
});
