import { describe, expect, it } from "vitest";
import { mean, share } from "../../src/lib/stats/estimates.ts";
import { pairedDifference } from "../../src/lib/stats/paired.ts";
import { seededRandom } from "../../src/lib/stats/random.ts";
import { criticalT } from "../../src/lib/stats/student.ts";

const RATES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];

/** Tasks whose chances of a pass differ widely, and average `rate`. */
function world(seed) {
  const random = seededRandom(seed);
  const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  return {
    times,
    random,
    chanceAt: (rate) => random() ** ((1 - rate) / rate),
    attempts: (chance, count) => times(count, () => Number(random() < chance)),
    /** How often something holds, over all rates. */
    howOften: (rounds, holds) =>
      RATES.flatMap((rate) => times(rounds, () => holds(rate))).filter(Boolean).length /
      (rounds * RATES.length),
  };
}

const average = (values) => values.reduce((sum, value) => sum + value) / values.length;
const holds = ([low, high], truth) => low <= truth && truth <= high;

describe.each([1, 4])("with %i attempts at each task", (k) => {
  it.each([
    [10, 1],
    [30, 0.97],
    [200, 0.97],
  ])("a pass rate's interval over %i tasks covers the truth 93% of the time or more", (tasks, most) => {
    const { times, chanceAt, attempts, howOften } = world(tasks + k);
    const coverage = howOften(300, (rate) => {
      const trials = times(tasks, (task) => attempts(chanceAt(rate), k).map((value) => ({ task, value })));
      return holds(share(trials.flat()).ci, rate);
    });
    expect(coverage).toBeGreaterThanOrEqual(0.93);
    expect(coverage).toBeLessThanOrEqual(most);
  });

  const compared = ({ times, chanceAt, attempts }, tasks, rate, better = (chance) => chance) => {
    const pairs = times(tasks, () => {
      const chance = chanceAt(rate);
      return { first: average(attempts(chance, k)), second: average(attempts(better(chance), k)), weight: 1 };
    });
    return pairedDifference(pairs, { alpha: 0.05, scale: 1 });
  };

  it.each([10, 30, 200])("equal agents are called different at most 6% of the time on %i tasks", (tasks) => {
    const simulation = world(tasks * k);
    const wrong = simulation.howOften(200, (rate) => !holds(compared(simulation, tasks, rate).ci, 0));
    expect(wrong).toBeLessThanOrEqual(0.06);
  });

  it("a real gap is found about four times in five, on as many tasks as were asked for", () => {
    const simulation = world(k);
    const better = (chance) => chance + 0.3 * (1 - chance);
    const tasks = compared(simulation, 5000, 0.5, better).tasksToShow(0.15);
    const found = simulation.howOften(50, () => compared(simulation, tasks, 0.5, better).ci[0] > 0);
    expect(found).toBeGreaterThan(0.68);
    expect(found).toBeLessThan(0.88);
  });
});

it("widens the interval of a mean over few tasks", () => {
  const { times, random, howOften } = world(1);
  const coverage = howOften(40, () =>
    holds(mean(times(8, (task) => ({ task, value: random() + random() - 1 }))).ci, 0),
  );
  expect(coverage).toBeGreaterThan(0.92);
});

it("claims no certainty from a few tasks that all lean one way, or from none that differ", () => {
  const interval = (count, second) =>
    pairedDifference(Array(count).fill({ first: 0, second, weight: 1 }), { alpha: 0.05, scale: 1 }).ci;
  expect(interval(4, 1)[0]).toBeLessThan(0);
  expect(interval(6, 1)[0]).toBeGreaterThan(0);
  expect(interval(20, 0)).toEqual([expect.closeTo(-0.134, 3), expect.closeTo(0.134, 3)]);
});

it("has Student's published critical values", () => {
  expect([criticalT(0.05, 1), criticalT(0.05, 2), criticalT(0.05, 9), criticalT(0.01, 30)]).toEqual(
    [12.706, 4.303, 2.262, 2.75].map((t) => expect.closeTo(t, 3)),
  );
});
