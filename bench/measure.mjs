import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const MAIN = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
export const IMAGE = process.env.HOLDOUT_STOCK_IMAGE || "debian:bookworm-slim";
export const AT_ONCE = 2;

const ROOT = mkdtempSync(join(tmpdir(), "holdout-bench-"));
process.on("exit", () => rmSync(ROOT, { recursive: true, force: true }));
process.env.HOLDOUT_CACHE = join(ROOT, "cache");
// Reading extra certificates would add a tenth of a second to Holdout's start, and to the floor's.
delete process.env.NODE_EXTRA_CA_CERTS;

export function folder(files = {}) {
  const root = mkdtempSync(join(ROOT, "f-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text, { mode: name.endsWith(".sh") ? 0o755 : 0o644 });
  }
  return root;
}

/** Resolves to its standard output, or throws with its errors. */
export function run([program, ...args], options = {}) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
  const [stdout, stderr] = [[], []];
  child.stdout.on("data", (chunk) => stdout.push(chunk));
  child.stderr.on("data", (chunk) => stderr.push(chunk));
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code) => {
      if (code === 0) resolve(String(Buffer.concat(stdout)));
      else
        reject(
          new Error(`${program} ${args[0]} failed: ${String(Buffer.concat(stderr)).slice(-600).trim()}`),
        );
    });
  });
}

export function works(argv, options) {
  return run(argv, options).then(
    () => true,
    () => false,
  );
}

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export async function medianOf(repeats, measure) {
  const values = [];
  for (let repeat = 0; repeat < repeats; repeat++) values.push(await measure());
  return median(values);
}

/** The time for which a script holds one of the two places. A shell repeats it, since this process is slow to fork. */
export async function timeEach(count, script, ...args) {
  const loop = `set -e; for ((turn = 0; turn < ${count / AT_ONCE}; turn++)); do ${script}; done >/dev/null`;
  const repeat = () => run(["bash", "-c", loop, "bash", ...args]);
  return ((await timed(() => Promise.all(Array.from({ length: AT_ONCE }, repeat)))) * AT_ONCE) / count;
}

const TELL_USAGE = `process.on("exit", () => require("fs").writeFileSync(process.env.USAGE, JSON.stringify(process.resourceUsage())));`;

export const PASSING = { flags: ["-a", "oracle", "-n", String(AT_ONCE)] };
export const FAILING = { flags: ["-a", "cmd:true", "-n", String(AT_ONCE)], status: "failed" };

/** The whole command, from its start to its report, with every trial checked to have ended as `status` says. */
export async function holdoutRun(
  task,
  sandbox,
  attempts,
  { flags, status = "passed", env = process.env } = PASSING,
) {
  const place = folder({ "usage.cjs": TELL_USAGE });
  const [out, usage] = [join(place, "run"), join(place, "usage")];
  const command = [process.execPath, "--require", join(place, "usage.cjs"), MAIN, "run", task];
  const argv = [...command, "--sandbox", sandbox, ...flags, "-k", String(attempts), "-o", out];
  let said;
  // The shell's `times` also counts the programs that Holdout ran.
  const wholeMs = await timed(async () => {
    said = await run(["bash", "-c", '"$@" >&2 && times', "bash", ...argv], { env: { ...env, USAGE: usage } });
  });
  const { trials } = JSON.parse(await run([process.execPath, MAIN, "report", out, "--json"]));
  const odd = trials.find((trial) => trial.status !== status);
  if (odd || trials.length < attempts) throw new Error(`Not every trial ${status}: ${JSON.stringify(odd)}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(readFileSync(usage, "utf8"));
  const times = [...said.matchAll(/(\d+)m([\d.]+)s/g)].map(
    ([, minutes, rest]) => minutes * 60 + Number(rest),
  );
  return {
    out,
    trials,
    wholeMs,
    each: (wholeMs * AT_ONCE) / trials.length,
    cpuMs: (userCPUTime + systemCPUTime) / 1000,
    allCpuMs: times.reduce((sum, seconds) => sum + seconds * 1000, 0),
    peakMb: maxRSS / 1024,
  };
}

/** A line of the table. A goal is `{ atMost }` or `{ atLeast }`. `failing` is the same ratio for a trial that fails. */
export function row(what, figures, ratio, goal, failing) {
  const isMet = goal && (goal.atMost === undefined ? ratio >= goal.atLeast : ratio <= goal.atMost);
  return { what, figures, value: ratio, goal, met: isMet, failing };
}

export function ms(value) {
  return `${value.toFixed(value < 100 ? 1 : 0)} ms`;
}
