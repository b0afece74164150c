import { runConformanceTests } from "@durable-streams/server-conformance-tests";
import { afterAll, beforeAll } from "vitest";
import { suiteServer } from "./suite.js";

const server = suiteServer();
const options = { baseUrl: "" };

beforeAll(async () => {
  options.baseUrl = (await server.start()).url;
});
afterAll(() => server.close());

runConformanceTests(options);
