import { defineConfig } from "vitest/config";

const common = { globalSetup: "test/support/setup.ts", hookTimeout: 300_000 };

/** Reading extra certificates adds a tenth of a second to every start of Node. */
const OFFLINE = { NODE_EXTRA_CA_CERTS: "" };

const FULL = "test/*/*.full.test.ts";

export default defineConfig({
  test: {
    maxWorkers: 2,
    maxConcurrency: 3,
    projects: [
      {
        test: {
          ...common,
          name: "quick",
          include: ["test/*/*.test.ts"],
          exclude: [FULL],
          testTimeout: 60_000,
          env: OFFLINE,
        },
      },
      { test: { ...common, name: "full", include: [FULL], testTimeout: 300_000 } },
    ],
  },
});
