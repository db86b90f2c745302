import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Platform } from "../core/sandbox.ts";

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
