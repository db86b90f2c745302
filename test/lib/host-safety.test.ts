import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { killGroup, start } from "../../src/lib/os/programs.ts";
import { OutputFolder } from "../../src/mining/output-folder.ts";
import { sandboxProcesses } from "../../src/mining/verifier/processes.ts";
import { mine } from "../support/commands.ts";
import { CHECKOUT, folder } from "../support/files.ts";

const fs = vi.hoisted(() => ({ failsOn: null }));
vi.mock("node:fs", async (original) => {
  const real = await original();
  const readFileSync = (path, ...rest) => {
    if (path === fs.failsOn) throw Object.assign(new Error("EMFILE"), { code: "EMFILE" });
    return real.readFileSync(path, ...rest);
  };
  return { ...real, readFileSync };
});
const { isAbandoned, MACHINE } = await import("../../src/lib/os/process-owner.ts");

it("takes an owner for dead only if it has provably ended", () => {
  const nameOf = (pid) => `${MACHINE}-${pid}-abcdef-00000000`;
  expect([isAbandoned(nameOf(spawnSync("true").pid)), isAbandoned(nameOf(process.ppid))]).toEqual([
    true,
    true,
  ]);
  fs.failsOn = `/proc/${process.ppid}/stat`;
  expect(isAbandoned(nameOf(process.ppid))).toBe(false);
});

it("sends no signal to the id of a child that has been reaped", async () => {
  const child = start(["true"]);
  await once(child, "exit");
  const kill = vi.spyOn(process, "kill").mockReturnValue(true);
  killGroup(child);
  expect(kill).not.toHaveBeenCalled();
  kill.mockRestore();
});

it("lets a mined task's verifier kill nothing outside a sandbox", () => {
  expect(sandboxProcesses()).toEqual([]);
});

it("refuses a second mine on one folder", async () => {
  const out = join(folder(), "tasks");
  const unlock = await new OutputFolder(out).lock();
  await expect(mine({ repository: CHECKOUT, out }).finally(unlock)).rejects.toThrow(
    `${out}: process ${process.pid} is running here`,
  );
});
