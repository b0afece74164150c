import { defineConfig } from "vitest/config";

// Only a failure uses these up, so they can be long enough for a loaded machine.
export default defineConfig({
  test: {
    globalSetup: "testkit/setup.ts",
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 10 } },
    // Most tests wait on the network, so more workers than cores is faster.
    maxWorkers: 4,
  },
});
