import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, it } from "vitest";
import { excluder } from "../../src/engine/trial/exclude.ts";
import { permittedAddress } from "../../src/sandboxes/linux/allowlist.ts";
import { folder } from "../support/files.ts";
import { works } from "../support/needs.ts";

it.runIf(works("tar --version | grep GNU"))("excludes from an artifact what GNU tar would", () => {
  const files = ["build/a.o", "src/build/b.c", "src/a.c", ".git/b", "a.c", "rebuild/a+b", "src/[a]"];
  const root = folder(Object.fromEntries(files.map((name) => [name, ""])));
  const piece = fc.constantFrom(
    "build",
    "src",
    "./",
    "/",
    "*",
    "?",
    "a",
    ".c",
    ".o",
    ".git",
    "[ab]",
    "[!a]",
    "+b",
    "\\[",
  );
  const pattern = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(""));
  const property = fc.property(pattern, (glob) => {
    const listed = String(
      execFileSync("tar", ["-cvf", "/dev/null", `--exclude=${glob}`, "."], { cwd: root }),
    ).split("\n");
    const isExcluded = excluder([glob]);
    expect(files.filter((name) => !isExcluded(name))).toEqual(
      files.filter((name) => listed.includes(`./${name}`)),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

it.each([
  ["api.allowed.test", ["*.allowed.test"], true],
  ["a.b.ALLOWED.test.", ["*.allowed.test"], true],
  ["allowed.test", ["*.allowed.test"], false],
  ["notallowed.test", ["*.allowed.test", "allowed.test"], false],
  ["127.0.3.4", ["127.0.0.0/16"], true],
  ["127.1.0.1", ["127.0.0.0/16"], false],
  ["127.0.0.1", [], false],
])("matches %s against the allowlist %j: %s", async (host, hosts, isAllowed) => {
  expect((await permittedAddress(host, { mode: "allowlist", hosts })) !== null).toBe(isAllowed);
});
