import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { byTest, type TestStatus } from "../../lib/parse/test-reports/results.ts";
import { checkOut, installedPaths } from "./check-out.ts";
import { runCommands, type TestCommand } from "./commands.ts";
import { withTests } from "./sealed.ts";
import { Trees } from "./trees.ts";

/** A task's tests/checks/ID.json. ID.patch, beside it, brings the tests. */
export interface CheckFile {
  commands: TestCommand[];
  timeout_sec: number;
  /** Files and folders that are restored, beyond tests and the usual configuration. */
  sealed: string[];
  fail_to_pass: string[];
  pass_to_pass: string[];
}

export interface Places {
  /** The check's two files, without their ending. */
  check: string;
  delivery: string;
  logs: string;
}

export function newNonce(): string {
  return `Test_${randomBytes(12).toString("hex")}`;
}

/** Grades a delivered patch in an untouched workspace, which is the current folder. */
export async function grade({ check: path, delivery, logs }: Places): Promise<void> {
  const check: CheckFile = JSON.parse(readFileSync(`${path}.json`, "utf8"));
  const tests = readFileSync(`${path}.patch`);
  // The code under test need not learn which results are wanted.
  rmSync(join(path, ".."), { recursive: true, force: true });

  const isLaidOut = await layOut(existsSync(delivery) ? readFileSync(delivery) : null, tests, check.sealed);
  const options = { timeoutSec: check.timeout_sec, nonce: newNonce(), builds: true };
  const { results, timedOut, seconds } = await runCommands(isLaidOut ? check.commands : [], options);
  if (timedOut) console.log(`The tests did not end within ${check.timeout_sec} s.`);
  report(check, byTest(results), seconds, logs);
}

async function layOut(delivery: Buffer | null, testsPatch: Buffer, sealed: string[]): Promise<boolean> {
  const trees = new Trees(join(process.cwd(), ".git"));
  const tests = await trees.patched("HEAD", testsPatch);
  if (!tests) throw new Error("The task's tests do not apply to its workspace.");
  const code = delivery && (await trees.patched("HEAD", delivery));
  if (!code) {
    console.log("The workspace's changes could not be collected, so there is nothing to test.");
    return false;
  }
  const tree = await withTests(trees, code, tests, { sealed: [...sealed, ...installedPaths()] });
  checkOut(tree);
  return true;
}

function report(check: CheckFile, results: Map<string, TestStatus>, seconds: number, logs: string): void {
  const statusesOf = (ids: string[]): [string, string][] =>
    ids.map((id) => [id, results.get(id) ?? "missing"]);
  const share = (ids: string[]): number =>
    ids.length === 0 ? 1 : ids.filter((id) => results.get(id) === "passed").length / ids.length;
  const { fail_to_pass, pass_to_pass } = check;
  const misses = statusesOf([...fail_to_pass, ...pass_to_pass]).filter(([, status]) => status !== "passed");
  console.log(
    `\n${misses.length} of ${fail_to_pass.length + pass_to_pass.length} required tests did not pass.`,
  );
  for (const [id, status] of misses.slice(0, 100)) console.log(`${status}: ${id}`);

  const write = (name: string, value: object): void => {
    rmSync(join(logs, name), { recursive: true, force: true });
    writeFileSync(join(logs, name), `${JSON.stringify(value, null, 2)}\n`);
  };
  write("results.json", {
    fail_to_pass: Object.fromEntries(statusesOf(fail_to_pass)),
    pass_to_pass: Object.fromEntries(statusesOf(pass_to_pass)),
    seconds: Number(seconds.toFixed(3)),
  });
  const reward = Number(misses.length === 0);
  write("reward.json", { reward, fail_to_pass: share(fail_to_pass), pass_to_pass: share(pass_to_pass) });
}
