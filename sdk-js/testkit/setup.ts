import { serverBinary } from "./server.js";

/** A Vitest `globalSetup` that builds the server once, before the test files start side by side. */
export async function setup(): Promise<void> {
  process.env.ROOMLOG_TEST_BINARY = await serverBinary();
}
