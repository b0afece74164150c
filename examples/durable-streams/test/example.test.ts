import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { serverBinary, TestServer } from "../../../sdk-js/testkit/server.js";

const run = promisify(execFile);

test("the example resumes a token stream and reads a room", async () => {
  const server = await new TestServer().start();
  onTestFinished(() => server.close());
  const binary = await serverBinary();
  const grants = ["--room", "general=read,write", "--stream", "answers/*=read,write"];
  const token = await run(binary, ["token", "--jwt-secret", server.secret, "--user", "ada", ...grants]);
  const env = { ROOMLOG_URL: server.url, ROOMLOG_TOKEN: token.stdout.trim() };
  await run(binary, ["send", "general", "hello"], { env });

  const { stdout } = await run(
    process.execPath,
    [fileURLToPath(new URL("../dist/main.js", import.meta.url))],
    { env },
  );
  expect(stdout.split("\n")).toEqual([
    "before the break: A stream outlives the connection",
    "after the break: that was reading it.",
    'ada: "hello"',
    "",
  ]);
});
