import { fileURLToPath } from "node:url";
import { mergeConfig } from "vitest/config";
import sdk from "../sdk-js/vitest.config.js";

// Each example's tests find this file by looking upwards.
export default mergeConfig(sdk, {
  test: {
    exclude: ["durable-streams", "**/node_modules"],
    globalSetup: fileURLToPath(new URL("../sdk-js/testkit/setup.ts", import.meta.url)),
  },
});
