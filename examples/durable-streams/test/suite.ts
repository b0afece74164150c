import { TestServer } from "../../../sdk-js/testkit/server.js";

/** A server for the protocol's own suite, which sends no token and waits for long polls to end. */
export function suiteServer(...flags: string[]): TestServer {
  const anyone = JSON.stringify({ sub: "suite", streams: { "*": ["read", "write"] } });
  return new TestServer(
    "--anonymous",
    anyone,
    "--allow-origin",
    "*",
    "--long-poll-timeout",
    "500ms",
    ...flags,
  );
}
