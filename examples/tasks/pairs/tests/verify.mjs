import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";

const leastSpeedup = Number(process.env.LEAST_SPEEDUP ?? 0);
const cases = [
  { numbers: [1, 2, 3, 4], target: 5 },
  { numbers: [5, 5, 5, -1, 11], target: 10 },
  {
    numbers: Array.from({ length: leastSpeedup ? 20_000 : 400 }, (_, index) => (index * 7919) % 1009),
    target: 1000,
  },
];

/** In a process of its own, so that the delivery cannot end or steer this one. */
function measure(module) {
  const { stdout } = spawnSync(process.execPath, ["/tests/measure.mjs", module], {
    input: JSON.stringify(cases),
  });
  try {
    return JSON.parse(stdout);
  } catch {
    return { answers: null, microseconds: Number.POSITIVE_INFINITY };
  }
}

const baseline = measure("/tests/baseline.mjs");
const delivery = measure("/app/pairs.mjs");
const correctness = Number(String(delivery.answers) === String(baseline.answers));
const speedup = Math.round(baseline.microseconds / delivery.microseconds);
console.log(`expected ${baseline.answers}, got ${delivery.answers}, ${speedup} times as fast`);

// A speed-up counts only if the answers are right.
const reward = Number(correctness === 1 && speedup >= leastSpeedup);
writeFileSync("/logs/verifier/reward.json", JSON.stringify({ reward, correctness, speedup }));
