import { defineConfig } from "vitest/config";

const common = { globalSetup: "test/support/setup.ts", hookTimeout: 300_000 };

export default defineConfig({
  test: {
    maxWorkers: 2,
    maxConcurrency: 3,
    projects: [
      { test: { ...common, name: "quick", include: ["test/*.test.ts"], testTimeout: 60_000 } },
      { test: { ...common, name: "full", include: ["test/full/*.test.ts"], testTimeout: 300_000 } },
    ],
  },
});
