import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { gradingQueue, workflowIdOf } from "../../src/engine/cluster/job-spec.ts";
import { CLUSTER_PARALLEL } from "../../src/engine/config/options.ts";
import { HAS_CLUSTER, startTemporal } from "../support/cluster.ts";
import { CHECKOUT } from "../support/files.ts";
import { describeWith } from "../support/needs.ts";

const TRIALS = 20_000;

/** Where Temporal starts to warn. Its errors come at four or five times as much, and here they come at once. */
const LIMITS = { "historyCount.error": 10_240, "historySize.error": 10 * 2 ** 20, "blobSize.error": 2 ** 19 };

describeWith("temporal", HAS_CLUSTER, "a run of 20,000 trials", () => {
  it("stays within Temporal's limits on histories and payloads, with the sandbox left out", {
    timeout: 900_000,
  }, async () => {
    const { DefaultLogger, NativeConnection, Runtime, Worker } = await import("@temporalio/worker");
    const { Client } = await import("@temporalio/client");
    Runtime.install({ logger: new DefaultLogger("ERROR"), shutdownSignals: [] });
    const flags = Object.entries(LIMITS).flatMap(([name, value]) => [
      "--dynamic-config-value",
      `limit.${name}=${value}`,
    ]);
    const temporal = await startTemporal({ inMemory: true, flags });
    onTestFinished(temporal.kill);
    const connection = await NativeConnection.connect({ address: temporal.address });
    const { workflow } = new Client({ connection });

    const phasesOf = Array.from({ length: TRIALS }, () => new Set());
    const noting =
      (phase) =>
      async ({ index }) =>
        void phasesOf[index].add(phase);
    const common = {
      connection,
      activities: { attempt: noting("attempt"), grade: noting("grade") },
      maxConcurrentActivityTaskPolls: 50,
    };
    const workflowsPath = join(CHECKOUT, "dist/cluster/workflows.js");
    const attempting = await Worker.create({ ...common, taskQueue: "size", workflowsPath });
    const grading = await Worker.create({ ...common, taskQueue: gradingQueue("size") });
    const spec = {
      job: "0123456789abcdef",
      depot: `s3://bucket/${"long/".repeat(20)}`,
      queue: "size",
      silenceSec: 300,
      phases: ["attempt"],
      trials: TRIALS,
      atOnce: CLUSTER_PARALLEL,
      budgetUsd: 1000,
    };
    const execute = (own) =>
      workflow.execute("holdoutRun", { workflowId: workflowIdOf(own.job), taskQueue: "size", args: [own] });
    const halts = [];
    const running = (async () => {
      halts.push(await execute(spec));
      expect(phasesOf.filter((phases) => [...phases].join() !== "attempt")).toEqual([]);
      // Phases lengthen only a lane's history, and this is the longest lane that any run has.
      const longest = { job: "longest", phases: ["attempt", "grade"], trials: 500, atOnce: 25 };
      halts.push(await execute({ ...spec, ...longest }));
      expect(phasesOf.filter((phases) => phases.has("grade"))).toHaveLength(longest.trials);
    })();
    await Promise.all([attempting.runUntil(running), grading.runUntil(running)]);

    expect(halts).toEqual([null, null]);
    const histories = [];
    for await (const each of workflow.list()) histories.push(each);
    await connection.close();
    expect(Math.max(...histories.map((each) => each.historyLength))).toBeLessThan(
      LIMITS["historyCount.error"],
    );
  });
});
