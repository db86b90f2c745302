import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

const common = { globalSetup: "test/support/setup.ts", hookTimeout: 300_000 };

/** Reading extra certificates adds a tenth of a second to every start of Node. */
const OFFLINE = { NODE_EXTRA_CA_CERTS: "" };

const FULL = "test/*/*.full.test.ts";

const quick = { ...common, testTimeout: 60_000, env: OFFLINE };

/** Each of these gets a process of its own. The other quick files share processes, and so load the source once. */
const MOCKING = readdirSync("test", { recursive: true })
  .map((name) => `test/${name}`)
  .filter((path) => /^test\/[^/]+\/[^/]+(?<!\.full)\.test\.ts$/.test(path))
  .filter((path) => /\bvi\./.test(readFileSync(path, "utf8")));

export default defineConfig({
  test: {
    maxWorkers: 2,
    maxConcurrency: 3,
    projects: [
      {
        test: {
          ...quick,
          name: "quick",
          include: ["test/*/*.test.ts"],
          exclude: [FULL, ...MOCKING],
          isolate: false,
        },
      },
      { test: { ...quick, name: "mocking", include: MOCKING } },
      { test: { ...common, name: "full", include: [FULL], testTimeout: 300_000 } },
    ],
  },
});
