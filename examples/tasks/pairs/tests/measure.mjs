import { readFileSync } from "node:fs";

const { countPairs } = await import(process.argv[2]);
const cases = JSON.parse(readFileSync(0, "utf8"));
// Processor time, so that a busy machine does not decide the verdict.
const start = process.cpuUsage();
const answers = cases.map(({ numbers, target }) => countPairs(numbers, target));
const { user, system } = process.cpuUsage(start);
console.log(JSON.stringify({ answers, microseconds: Math.max(1, user + system) }));
