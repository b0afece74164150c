import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { seededRandom } from "../testkit/index.js";
import { memoryStorage } from "./support/storage.js";
import { clientOf, ownServer, proxyTo, range, record, stored } from "./support/world.js";

const ROOMS = ["red", "green", "blue"];
const STEPS = 120;
const SEEDS = process.env.ROOMLOG_CHAOS_SEEDS?.split(",") ?? ["1", "2"];

test.each(SEEDS)("seed %s: all is stored and delivered once and in order, whatever fails", async (seed) => {
  const random = seededRandom(seed);
  const pick = (choices) => choices[random(choices.length)];
  const server = await ownServer("--heartbeat", "200ms", "--writes-per-second", "300", "--write-burst", "40");
  const proxy = await proxyTo(server);
  const open = (user, transport, storage) =>
    clientOf(proxy, { user, token: () => server.token(user), transport, storage, timeoutMs: 1000 });

  const writers = [undefined, "websocket", "sse"].map((transport, index) => {
    const writer = { user: `writer-${index}`, storage: memoryStorage(), sent: ROOMS.map(() => []) };
    writer.open = () => open(writer.user, transport, writer.storage);
    writer.client = writer.open();
    return writer;
  });
  const readers = [undefined, "sse"].map((transport) => open("reader", transport));
  const subscriptions = readers.flatMap((client) => ROOMS.map((name) => ({ name, client })));
  for (const entry of subscriptions) entry.seen = record(entry.client.room(entry.name), { after: 0 });

  const faults = [
    () => proxy.cut(),
    () => proxy.cut(),
    () => proxy.stall(),
    () => proxy.loseAnswers(),
    () => Object.assign(proxy, { badGateway: pick(["before", "after"]) }),
    () => Object.assign(proxy, { blockWebSocket: pick(["refuse", false]) }),
    () => pick(readers).wake(),
    () => pick(writers).client.disconnect(),
    async () => {
      const writer = pick(writers);
      await writer.client.close();
      writer.client = writer.open();
    },
    () => {
      const [name, client] = [pick(ROOMS), pick(readers)];
      subscriptions.push({ name, client, seen: record(client.room(name), { after: 0 }) });
    },
  ];
  const heal = () => {
    proxy.badGateway = false;
    for (const { client } of writers) client.connect();
  };

  for (let step = 1; step <= STEPS; step++) {
    const { user, client, sent } = pick(writers);
    for (let count = random(8); count > 0; count--) {
      const index = random(ROOMS.length);
      const data = `${user} ${sent[index].length}`;
      sent[index].push(data);
      void client.room(ROOMS[index]).send(data);
    }
    if (step % 50 === 0) await server.kill().then(() => server.start());
    if (random(4) === 0) await pick(faults)();
    else if (random(2) === 0) heal();
    await sleep(random(40));
  }

  proxy.blockWebSocket = false;
  heal();
  const direct = clientOf(server, { token: server.token("checker") });
  for (const [index, name] of ROOMS.entries()) {
    const total = writers.flatMap(({ sent }) => sent[index]).length;
    await expect.poll(() => stored(direct.room(name)), { interval: 200 }).toHaveLength(total);
    const log = await stored(direct.room(name));
    for (const { user, sent } of writers)
      expect(log.filter((data) => data.startsWith(user))).toEqual(sent[index]);
    for (const { seen } of subscriptions.filter((entry) => entry.name === name)) {
      await seen.reach(total);
      expect(seen.offsets()).toEqual(range(1, total));
      expect(seen.events.map(({ data }) => data)).toEqual(log);
      expect([seen.gaps, seen.errors]).toEqual([[], []]);
    }
  }
  await expect.poll(() => writers.flatMap(({ client }) => client.outbox.get())).toEqual([]);
});
