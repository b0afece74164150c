import { expect, onTestFinished, test } from "vitest";
import { suiteServer } from "./suite.js";

test("producers, closure and forks hold through kill -9", async () => {
  const server = await suiteServer().start();
  onTestFinished(() => server.close());
  const send = (method: string, path: string, body: string | null = null, headers = {}) =>
    fetch(`${server.url}/v1/stream/${path}`, {
      method,
      body,
      headers: { "Content-Type": "text/plain", ...headers },
    });
  const produce = (seq: number) =>
    send("POST", "log", `${seq},`, { "Producer-Id": "p", "Producer-Epoch": "1", "Producer-Seq": `${seq}` });

  await send("PUT", "log");
  await send("PUT", "source", "inherited");
  await send("PUT", "fork", ", own", { "Stream-Forked-From": "/v1/stream/source", "Stream-Closed": "true" });
  await send("DELETE", "source");
  // The kill comes at the first acknowledgement, with the rest in flight.
  const numbers = Array.from({ length: 50 }, (_, seq) => seq);
  const sent = numbers.map(produce);
  await sent[0];
  const answers = Promise.allSettled(sent);
  await server.kill();
  await server.start();

  for (const [seq, answer] of (await answers).entries()) {
    const acknowledged = answer.status === "fulfilled" && answer.value.ok;
    expect(acknowledged ? [204] : [200, 204]).toContain((await produce(seq)).status);
  }
  expect(await (await send("GET", "log")).text()).toBe(`${numbers.join()},`);
  expect(await (await send("GET", "fork")).text()).toBe("inherited, own");
  expect((await send("POST", "fork", "late")).status).toBe(409);
  expect((await send("GET", "source")).status).toBe(410);
});
