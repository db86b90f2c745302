import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { NO_NEED, ResourcePool } from "../../src/engine/resource-pool.ts";
import { folder, taskFiles, within } from "../support/files.ts";
import { run, SHELL_AGENT } from "../support/holdout.ts";

const MACHINE = { cpus: 8, memoryMb: 16_000 };
const need = (cpus, memoryMb, ...firm) => ({ cpus, memoryMb, firm });

describe("a machine's room", () => {
  it.each([
    ["one for each core", need(1, 1024), undefined, 8],
    ["fewer of what needs more cores", need(3, 1024), undefined, 2],
    ["fewer of what needs more memory", need(1, 5000), undefined, 3],
    ["one of what is larger than the machine", need(64, 1024, "cpus"), undefined, 1],
    ["more of what needs no sandbox", NO_NEED, undefined, 16],
    ["as many as -n says of what is not timed", need(4, 8000), 20, 20],
    ["no more than it holds of what is timed, whatever -n says", need(4, 1024, "cpus"), 20, 2],
    ["no more than -n says", need(1, 1024), 3, 3],
  ])("takes %s", (_what, each, parallel, expected) => {
    expect(ResourcePool.atOnce(Array(50).fill(each), MACHINE, parallel)).toBe(expected);
  });

  it("never crowds a timed trial, and lets every trial in, in order", async () => {
    const needs = fc.record({
      cpus: fc.integer({ min: 1, max: 10 }),
      memoryMb: fc.integer({ min: 100, max: 20_000 }),
      firm: fc.subarray(["cpus", "memoryMb"]),
      ticks: fc.nat(4),
    });
    const holds = async (all, parallel) => {
      const [pool, inside, order] = [new ResourcePool(MACHINE, parallel), new Set(), []];
      const visit = async (own, index) => {
        const leave = await pool.enter(own);
        order.push(index);
        inside.add(own);
        for (const resource of inside.size > 1 ? [...inside].flatMap(({ firm }) => firm) : [])
          expect([...inside].reduce((sum, each) => sum + each[resource], 0)).toBeLessThanOrEqual(
            MACHINE[resource],
          );
        for (let tick = 0; tick < own.ticks; tick++) await setImmediate();
        inside.delete(own);
        leave();
      };
      await Promise.all(all.map(visit));
      expect(order).toEqual(all.map((_, index) => index));
    };
    const parallels = fc.option(fc.integer({ min: 1, max: 30 }), { nil: undefined });
    await fc.assert(fc.asyncProperty(fc.array(needs, { maxLength: 30 }), parallels, holds), { seed: 1 });
  });
});

describe.concurrent("a run", () => {
  /** Tasks that note when they begin and end. */
  async function noted(tomls, flags) {
    const log = join(folder(), "log");
    const tasks = Object.entries(tomls).map(([name, toml]) =>
      within(
        name,
        taskFiles({
          "task.toml": toml,
          "instruction.md": `echo ${name} >>${log}; sleep 0.2; echo end >>${log}`,
        }),
      ),
    );
    const { stderr } = await run([folder(Object.assign({}, ...tasks)), ...SHELL_AGENT, ...flags]);
    return { stderr, lines: readFileSync(log, "utf8").trim().split("\n") };
  }

  it("starts the longest tasks first within each attempt, but not under a budget", async () => {
    const limits = { a: 60, b: 900, c: 300, d: 30 };
    const tomls = Object.fromEntries(
      Object.entries(limits).map(([name, limit]) => [name, `agent.timeout_sec = ${limit}`]),
    );
    const order = async (...flags) =>
      (await noted(tomls, ["-n", "1", ...flags])).lines.filter((line) => line !== "end").join("");
    expect(await order("-k", "2")).toBe("bcadbcad");
    expect(await order("--budget", "1")).not.toBe("bcad");
  });

  it("gives a timed task the cores that it names, and says why -n is not met", async () => {
    const toml = `agent.timeout_sec = 60\nenvironment.cpus = ${availableParallelism()}`;
    const { lines, stderr } = await noted({ a: toml, b: "", c: toml }, ["-n", "8"]);
    expect(lines.filter((_, index) => index % 2 === 1)).toEqual(["end", "end", "end"]);
    expect(stderr).toContain("only 1 will run at once");
  });
});
