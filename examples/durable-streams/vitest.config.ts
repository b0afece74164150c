import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    globalSetup: "../../sdk-js/testkit/setup.ts",
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // The suite mostly sleeps, so the deployments are tested side by side on any machine.
    maxWorkers: 4,
    server: { deps: { inline: ["@durable-streams/server-conformance-tests"] } },
  },
});
