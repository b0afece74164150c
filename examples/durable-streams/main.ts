// Uses Roomlog through the Durable Streams client, which knows nothing of Roomlog.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { DurableStream, IdempotentProducer, stream } from "@durable-streams/client";

const server = process.env.ROOMLOG_URL ?? "http://127.0.0.1:8080";
const headers = { Authorization: `Bearer ${process.env.ROOMLOG_TOKEN ?? ""}` };

// A model's answer is written token by token, and closed when it is complete.
const url = `${server}/v1/stream/answers/${randomUUID()}`;
const answer = await DurableStream.create({ url, headers, contentType: "text/plain", ttlSeconds: 3600 });
const producer = new IdempotentProducer(answer, "model", {
  onError: (error) => {
    throw error;
  },
});

async function generate(text: string): Promise<void> {
  for (const token of text.split(/(?= )/)) {
    producer.append(token);
    await sleep(10);
  }
  await producer.flush();
}

// A reader gets the first half and goes away, keeping only its offset.
await generate("A stream outlives the connection");
const first = await stream({ url, headers, live: false });
console.log(`before the break: ${await first.text()}`);

// It comes back while the rest is being written, and follows it to the end.
const writing = generate(" that was reading it.").then(() => producer.close());
const resumed = await stream({ url, headers, offset: first.offset, live: "sse" });
let rest = "";
for await (const text of resumed.textStream()) rest += text;
await writing;
console.log(`after the break:${rest}`);

// Every chat room is also a JSON stream, of its events.
const room = await stream<{ type: string; user: string; data?: { text?: string } }>({
  url: `${server}/v1/stream/rooms/general`,
  headers,
  live: false,
});
for (const event of await room.json()) {
  if (event.type === "message" && event.data)
    console.log(`${event.user}: ${JSON.stringify(event.data.text)}`);
}
