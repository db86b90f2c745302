import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { keysOf } from "../../src/engine/cluster/blob-store.ts";
import { Heartbeat } from "../../src/engine/cluster/heartbeat.ts";
import { monitorWorkers } from "../../src/engine/cluster/monitor.ts";

vi.mock("node:timers/promises", () => ({
  setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
}));

const TIMEOUT = 30;
const pass = (seconds) => vi.advanceTimersByTimeAsync(seconds * 1000);

/** Holds each request while it is cut, as a network does that drops packets. */
function link() {
  let mended = null;
  return {
    requests: 0,
    cut() {
      let mend = null;
      mended = new Promise((resolve) => {
        mend = resolve;
      });
      return mend;
    },
    cutFor(seconds) {
      return pass(seconds).then(this.cut());
    },
    async carry(request) {
      this.requests += 1;
      await mended;
      return request();
    },
  };
}

/** A job with its monitor. `started` is what Temporal has handed out. */
function job() {
  const [started, keys] = [new Set(), new Map([[keysOf("j").job, Buffer.from("{}")]])];
  const storageOver = (way) => ({
    put: (key, content) => way.carry(() => keys.set(key, content)),
    get: (key) => way.carry(() => [keys.get(key)]),
    has: (key) => way.carry(() => keys.has(key)),
    list: (folder) => way.carry(() => [...keys.keys()].flatMap((key) => key.split(`${folder}/`)[1] ?? [])),
    remove: (key) => way.carry(() => keys.delete(key)),
    clear: () => way.carry(() => keys.clear()),
  });
  const monitor = (way = link()) =>
    monitorWorkers({
      blobStore: storageOver(way),
      job: "j",
      timeoutMs: TIMEOUT * 1000,
      startedActivities: () =>
        way.carry(() => [...started].map((id) => ({ id, fail: async () => started.delete(id) }))),
      onProgress() {},
    });
  const worker = async (ids, way = link(), isOurs = (id) => way.carry(() => started.has(id))) => {
    const heartbeat = new Heartbeat(storageOver(way), "j", TIMEOUT * 1000);
    const leases = [];
    const work = (lease) => {
      leases.push(lease);
      return new Promise((resolve) => lease.signal.addEventListener("abort", resolve));
    };
    for (const id of ids) {
      started.add(id);
      heartbeat.during({ id, isOurs: () => isOurs(id) }, work).catch(() => {});
    }
    await pass(0);
    return { way, leases, lost: () => leases.filter(({ signal }) => signal.aborted).length };
  };
  return { started, keys, monitor, worker };
}

const many = (count) => Array.from({ length: count }, (_, index) => `a${index}`);

describe("a worker's heartbeat", () => {
  beforeEach(() => vi.useFakeTimers());
  afterEach(() => vi.useRealTimers());

  it("costs the same for 500 trials as for one", async () => {
    const requests = [];
    for (const count of [1, 500]) {
      const { monitor, worker, started } = job();
      monitor();
      const { way } = await worker(many(count));
      way.requests = 0;
      await pass(3 * TIMEOUT);
      expect(started.size).toBe(count);
      requests.push(way.requests);
    }
    expect(requests).toEqual([36, 36]);
  });

  it.each([0, 1, 4, 6, 9])("keeps its trials through a short cut that begins at %i s", async (start) => {
    const { monitor, worker, started } = job();
    monitor();
    const { way, leases, lost } = await worker(many(3));
    await pass(TIMEOUT + start);
    await way.cutFor(0.8 * TIMEOUT);
    await pass(2 * TIMEOUT);
    expect([started.size, lost()]).toEqual([3, 0]);
    await leases[0].whenValid();
  });

  it("lets no paid call through from before its trials go to another, and gives them up when it is back", async () => {
    const { monitor, worker, started } = job();
    monitor();
    const [{ way, leases, lost }] = [await worker(many(3)), await worker(["other"])];
    await pass(TIMEOUT);
    const mend = way.cut();
    await pass(0.7 * TIMEOUT);
    expect(started.size).toBe(4);
    const call = leases[0].whenValid().then(
      () => "made",
      () => "refused",
    );
    await pass(0.7 * TIMEOUT);
    expect([...started]).toEqual(["other"]);
    mend();
    await pass(0);
    expect([await call, lost()]).toEqual(["refused", 3]);
  });

  it("keeps its trials through an outage of any length that cuts the monitor off too", async () => {
    const { monitor, worker, started } = job();
    const { way, leases, lost } = await worker(many(3));
    monitor(way);
    await pass(TIMEOUT);
    await way.cutFor(10 * TIMEOUT);
    await pass(2 * TIMEOUT);
    expect([started.size, lost()]).toEqual([3, 0]);
    await leases[0].whenValid();
  });

  it("does not cover a trial that never arrived, and starts none that arrives after it has gone to another", async () => {
    const { monitor, worker, started } = job();
    monitor();
    await worker(["arrived"]);
    started.add("lost on the way");
    await pass(1.4 * TIMEOUT);
    expect([...started]).toEqual(["arrived"]);
    expect((await worker(["late"], link(), async () => false)).leases).toEqual([]);
  });

  it("stops all its trials at the first beat after their run was stopped, and shows when it has left", async () => {
    const { worker, started, keys } = job();
    const { lost } = await worker(many(100));
    expect(keys.size).toBe(2);
    started.clear();
    await pass(TIMEOUT / 6);
    expect(lost()).toBe(100);
    await pass(TIMEOUT / 6);
    expect([...keys.keys()]).toEqual([keysOf("j").job]);
  });

  it("goes on without Temporal until its job is over, and then removes what it has left in the storage", async () => {
    const { worker, keys } = job();
    const isOurs = vi.fn(async () => true);
    const { leases, lost } = await worker(many(2), link(), isOurs);
    isOurs.mockRejectedValue(new Error("unreachable"));
    await pass(3 * TIMEOUT);
    await leases[0].whenValid();
    keys.clear();
    await pass(TIMEOUT / 3);
    expect([lost(), keys.size]).toEqual([2, 0]);
  });

  it("is not missed by a monitor that looks at the wrong storage", async () => {
    const { monitor, keys } = job();
    keys.clear();
    await expect(monitor()).rejects.toThrow("does not see the job's storage");
  });
});
