import { execFileSync } from "node:child_process";
import { setup as buildServer } from "../../sdk-js/testkit/setup";

/** The tests run the app as the binary embeds it, so unless one is given, both are built first. */
export async function setup() {
  if (!process.env.ROOMLOG_TEST_BINARY) {
    execFileSync("npm", ["run", "build"], {
      cwd: new URL("..", import.meta.url),
      env: { ...process.env, NODE_ENV: "production" },
    });
  }
  await buildServer();
}
