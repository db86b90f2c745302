import { existsSync, readdirSync, readFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { join } from "node:path";
import type { Capacity, Platform } from "../../core/sandbox.ts";

/** An architecture as Docker, uname or Node spells it. */
export function architectureOf(name: string): Platform["arch"] {
  return /arm|aarch/.test(name) ? "arm64" : "x64";
}

export function libcOf(root: string): Platform["libc"] {
  const lib = join(root, "lib");
  const hasMusl = existsSync(lib) && readdirSync(lib).some((name) => name.startsWith("ld-musl-"));
  return hasMusl && !existsSync(join(root, "etc/ld.so.cache")) ? "musl" : "glibc";
}

export function hostPlatform(): Platform {
  return {
    os: process.platform === "darwin" ? "darwin" : "linux",
    arch: architectureOf(process.arch),
    libc: libcOf("/"),
  };
}

/** Within the limits of the container that this process may be in. */
export function hostCapacity(): Capacity {
  const numbersIn = (...files: string[]): number[] =>
    files
      .map((file) => join("/sys/fs/cgroup", file))
      .filter((path) => existsSync(path))
      .flatMap((path) => readFileSync(path, "utf8").trim().split(" ").map(Number));
  const [quota = 0, period = 0] = numbersIn("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us");
  return {
    cpus: Math.min(availableParallelism(), quota > 0 && period > 0 ? quota / period : Infinity),
    memoryMb: Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2 ** 20,
  };
}
