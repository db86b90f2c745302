import { EventEmitter, once } from "node:events";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { newRecord } from "../../src/core/reducer.ts";
import { Collector } from "../../src/engine/cluster/collector.ts";
import { FolderBlobStore } from "../../src/engine/cluster/folder-blob-store.ts";
import { MOST_AT_ONCE, shardsOf, trialsIn } from "../../src/engine/cluster/shards.ts";
import { grant } from "../../src/engine/cluster/shared-budget.ts";
import { TaskBundler, TaskUnbundler } from "../../src/engine/cluster/task-bundle.ts";
import { WorkerStore } from "../../src/engine/cluster/worker-store.ts";
import { RunFolder } from "../../src/engine/store/run-folder.ts";
import { openFolder } from "../../src/lib/os/folders.ts";
import { Secrets } from "../../src/lib/secrets/secrets.ts";
import { Budget } from "../../src/models/budget.ts";
import { addFiles, CHECKOUT, filesContaining, folder, task } from "../support/files.ts";
import { holdout } from "../support/holdout.ts";
import { journalOf } from "../support/runs.ts";

describe("a job's lanes", () => {
  it("hold every trial once, as many at once as was asked, and no more than Temporal takes", () => {
    const holds = (trials, atOnce) => {
      const rows = shardsOf(trials, atOnce);
      const lanes = rows.flat().map(trialsIn);
      const all = Uint32Array.from(lanes.flat()).sort();
      expect(all.length === trials && all.every((index, place) => index === place)).toBe(true);
      expect(rows.reduce((sum, [first]) => sum + first.width, 0)).toBe(Math.min(trials, atOnce));
      expect(Math.max(...lanes.map(({ length }) => length))).toBeLessThanOrEqual(500);
      expect(lanes.length).toBeLessThanOrEqual(1500);
    };
    fc.assert(fc.property(fc.integer({ min: 1, max: 5000 }), fc.integer({ min: 1, max: 700 }), holds), {
      seed: 1,
    });
    for (const atOnce of [1, 26, 8000, MOST_AT_ONCE]) holds(200_000, atOnce);
  });
});

describe("a budget that workers share", () => {
  it("ends within one call for each of them, even if one dies with its part", async () => {
    const holds = async (workers, clients, calls, lag) => {
      const sharedBudget = { capUsd: calls, held: {} };
      let spent = 0;
      const work = async (holder) => {
        const budget = Budget.lentBy(async (takenUsd, callUsd) => {
          for (let tick = 0; tick < lag; tick++) await setImmediate();
          return grant(sharedBudget, { holder, takenUsd, callUsd });
        }, sharedBudget.capUsd);
        const call = async () => {
          if (!(await budget.admit(new AbortController().signal))) return false;
          await setImmediate();
          spent += 1;
          budget.settle(1);
          return true;
        };
        // Until a call has been priced, nothing is known of what those in flight will cost.
        await call();
        const client = async () => {
          while (await call());
        };
        if (holder !== "0" || workers === 1) await Promise.all(Array.from({ length: clients }, client));
      };
      await Promise.all(Array.from({ length: workers }, (_, index) => work(String(index))));
      expect(Math.abs(spent - calls)).toBeLessThanOrEqual(workers + calls / 1000);
    };
    const [workers, clients] = [fc.integer({ min: 1, max: 6 }), fc.integer({ min: 1, max: 8 })];
    await fc.assert(
      fc.asyncProperty(workers, clients, fc.integer({ min: 10, max: 3000 }), fc.nat(3), holds),
      { seed: 1, numRuns: 40 },
    );
  });
});

describe("a trial's log", () => {
  const plan = {
    id: "t",
    benchmark: "b",
    task: "t",
    agent: "a",
    attempt: 1,
    steps: ["s1", "s2"],
    grading: ["", ""],
  };
  const secrets = new Secrets();

  it("drops what a worker does after it was taken for dead, but for its spend, and a second client repeats nothing", async () => {
    const out = folder();
    const blobStore = new FolderBlobStore(out);
    let run = await RunFolder.open(out, { secrets });
    run.plan([plan]);
    let writer = 0;
    const takeOver = () =>
      WorkerStore.open({
        blobStore,
        job: "j",
        writer: String(++writer),
        isRetry: writer > 1,
        item: { record: newRecord(plan) },
        secrets,
        scratch: folder(),
        onFailure() {},
      });
    const deliver = async (store, step, text) => {
      store.append({ type: "spent", step, by: "agent", call: { model: "m", tokens: null, costUsd: 1 } });
      await store.folder(step).write("message.txt", text);
      store.append({
        type: "delivered",
        step,
        turn: { excerpt: text },
        delivery: { message: await store.objects.putJson(text) },
      });
      await store.readyForWork();
    };

    const slow = await takeOver();
    await deliver(slow, "s1", "first");
    await new Collector(blobStore, "j", run, async () => {}).takeNews();
    const next = await takeOver();
    expect([next.isFirst, [...next.record.steps.keys()]]).toEqual([false, ["s1"]]);
    await deliver(next, "s2", "second");
    await deliver(slow, "s2", "too late");
    expect((await takeOver()).record.steps.get("s2").delivered.turn.excerpt).toBe("second");

    for (const hasEnded of [false, true, true]) {
      run.close();
      run = await RunFolder.open(out, { secrets });
      await new Collector(blobStore, "j", run, async () => {}).takeAll(hasEnded);
      const { record, objects, folder: folderOf } = run.trial("t");
      const { message } = record.steps.get("s2").delivered.delivery;
      expect([await objects.getJson(message), await folderOf("s2").read("message.txt")]).toEqual([
        "second",
        "second",
      ]);
      expect(record.spend.agent.costUsd).toBe(hasEnded ? 3 : 2);
    }
    run.close();
  });

  it("gives a later client all of a trial whose chunks are named as those of one that was collected", async () => {
    const out = join(folder(), "run");
    const blobStore = new FolderBlobStore(out);
    const plans = ["a", "b"].map((id, attempt) => ({ ...plan, id, attempt }));
    for (const each of plans) {
      const run = await RunFolder.open(out, { secrets });
      run.plan(plans);
      const options = { blobStore, job: "j", writer: "1", secrets, scratch: folder(), onFailure() {} };
      const store = await WorkerStore.open({ ...options, item: { record: newRecord(each) } });
      store.append({ type: "delivered", step: "s1", turn: {}, delivery: {} });
      await store.readyForWork();
      await new Collector(blobStore, "j", run, async () => {}).takeAll(false);
      run.close();
    }
    expect(journalOf(out).match(/"trial":"\w","type":"delivered"/g)).toEqual(
      plans.map(({ id }) => `"trial":"${id}","type":"delivered"`),
    );
  });

  it("does not hold a trial up for an upload, and still sends each object before its event or another trial reads it", async () => {
    const disk = new FolderBlobStore(folder());
    const network = new EventEmitter();
    const isBack = once(network, "back");
    const blobStore = {
      ...Object.fromEntries(["get", "has", "list"].map((name) => [name, disk[name].bind(disk)])),
      put: async (key, content) => {
        if (key.startsWith("objects/")) await isBack;
        await disk.put(key, content);
      },
    };
    const open = (id) => {
      const options = { blobStore, job: "j", writer: "1", secrets, scratch: folder(), onFailure() {} };
      return WorkerStore.open({ ...options, item: { record: newRecord({ ...plan, id }) } });
    };
    const [first, second] = [await open("first"), await open("second")];
    const blob = await first.objects.putJson("paid for");
    await first.objects.flush();
    first.append({ type: "kept", key: "k", blob });
    const read = second.objects.getJson(blob);
    await setTimeout(50);
    expect(await disk.list("cluster")).toEqual([]);
    network.emit("back");
    expect(await read).toBe("paid for");
    await first.readyForWork();
    expect((await open("first")).record.kept.get("k")).toBe(blob);
  });

  it.each([1, 2, 3, 4, 5])(
    "has each step once, though a cut-off worker delivers before request %i of the one that takes over",
    async (moment) => {
      const out = folder();
      const disk = new FolderBlobStore(out);
      const run = await RunFolder.open(out, { secrets });
      run.plan([plan]);
      const collector = new Collector(disk, "j", run, async () => {});
      const open = (blobStore, writer) => {
        const options = { blobStore, job: "j", writer, isRetry: writer !== "1", secrets, scratch: folder() };
        return WorkerStore.open({ ...options, item: { record: newRecord(plan) }, onFailure() {} });
      };
      const deliver = (store, step, excerpt) => {
        store.append({ type: "delivered", step, turn: { excerpt }, delivery: {} });
        return store.readyForWork();
      };
      const cutOff = await open(disk, "1");
      await deliver(cutOff, "s1", "first");

      let requests = 0;
      const raced =
        (method) =>
        async (...args) => {
          if (++requests === moment) await deliver(cutOff, "s2", "late").then(() => collector.takeNews());
          return disk[method](...args);
        };
      const next = await open({ put: raced("put"), get: raced("get"), list: raced("list") }, "2");
      if (!next.record.steps.has("s2")) await deliver(next, "s2", "second");
      await collector.takeAll(true);
      expect(requests).toBeGreaterThanOrEqual(moment);
      expect(run.trial("t").record.steps).toEqual(next.record.steps);
      run.close();
      expect(journalOf(out).match(/"delivered"/g)).toHaveLength(2);
    },
  );
});

describe("a task on its way to a worker", () => {
  it("arrives with the same files, and with the worker's secret in place of the client's", async () => {
    const source = folder({
      "run.sh": "echo\r\n",
      "deep/é file": "text",
      "ignored.log": "",
      [`${"long/".repeat(40)}name`]: "",
    });
    symlinkSync("deep/é file", join(source, "link"));
    const files = await openFolder(source, { ignore: "*.log", mendScripts: true });
    const value = {
      files,
      headers: { Authorization: "Bearer the-secret-of-the-client" },
      env: { PIN_KEY: "12", COUNT: "12" },
    };
    const root = folder();
    const digest = await new TaskBundler(new FolderBlobStore(root), "j", [
      { name: "SERVICE_TOKEN", value: "the-secret-of-the-client" },
      { name: "PIN_KEY", value: "12" },
    ]).pack(value);
    expect(filesContaining(root, "the-secret")).toEqual([]);

    const unpack = (env) => new TaskUnbundler(new FolderBlobStore(root), "j", env).unpack(digest);
    await expect(unpack({ PIN_KEY: "34" })).rejects.toThrow("SERVICE_TOKEN is a secret");
    const arrived = (await unpack({ SERVICE_TOKEN: "the-worker's", PIN_KEY: "34" })).value;
    expect(arrived).toMatchObject({
      headers: { Authorization: "Bearer the-worker's" },
      env: { PIN_KEY: "34", COUNT: "12" },
    });
    expect((await openFolder(arrived.files.path)).digest).toBe(files.digest);
  });
});

it("runs without the cluster's packages, and gives the command that adds them", async () => {
  const project = folder();
  const root = join(project, "node_modules/holdout");
  for (const name of ["dist", "package.json"])
    cpSync(join(CHECKOUT, name), join(root, name), { recursive: true });
  const { dependencies } = await import("../../package.json");
  for (const name of Object.keys(dependencies)) {
    addFiles(project, { [join("node_modules", name, "../.keep")]: "" });
    symlinkSync(join(CHECKOUT, "node_modules", name), join(project, "node_modules", name));
  }
  const local = ["run", task(), "-a", "oracle", "--sandbox", "host"];
  const commands = [
    local,
    [...local, "--engine", "temporal"],
    ["worker"],
    [...local, "--store", "s3://bucket"],
  ];
  const results = await Promise.all(commands.map((args) => holdout(args, { root })));
  const adding = expect.stringMatching(/npm install @temporalio\/activity@\d.*@temporalio\/workflow@\d/);
  expect(results).toMatchObject([
    { status: 0 },
    { status: 2, stderr: adding },
    { status: 2, stderr: adding },
    { status: 2, stderr: expect.stringContaining("Add --engine temporal") },
  ]);
});
