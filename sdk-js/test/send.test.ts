import { describe, expect, onTestFinished, test, vi } from "vitest";
import { intercept } from "./support/intercept.js";
import {
  clientOf,
  connected,
  outcome,
  ownServer,
  range,
  scene,
  sendAll,
  sharedServer,
  stored,
  TRANSPORTS,
} from "./support/world.js";

const server = sharedServer("--writes-per-second", "100000", "--write-burst", "100000");
const tooLarge = "x".repeat(70_000);

describe.each(TRANSPORTS)("over %s", (transport) => {
  test("thousands of sends are batched, and stored in order", async () => {
    const { proxy, room } = await scene(server, { transport });
    const receipts = await sendAll(room, range(1, 3000));
    expect(proxy.requests.length).toBeLessThan(10);
    expect(receipts.map(({ offset }) => offset)).toEqual(range(1, 3000));
  });

  test("large sends are split to fit the server's request limit", async () => {
    const { room } = await scene(server, { transport });
    const values = range(1, 40).map((n) => `${n}${"é".repeat(30_000)}`);
    await sendAll(room, values);
    expect(await stored(room)).toEqual(values);
  });

  test("a send whose answer was lost gets its first offset, even after a crash", async () => {
    const crashing = await ownServer();
    const { proxy, client, room, direct } = await scene(crashing, { transport });
    client.connect();
    await connected(client);
    proxy.loseAnswers();
    proxy.badGateway = "after";
    const sending = sendAll(room, ["a", "b"]);
    await expect.poll(() => stored(direct)).toEqual(["a", "b"]);
    await crashing.kill();
    await crashing.start();
    proxy.badGateway = false;
    proxy.cut();
    expect(await sending).toMatchObject([
      { offset: 1, duplicate: true },
      { offset: 2, duplicate: true },
    ]);
    expect(await stored(room)).toEqual(["a", "b"]);
  });

  test.each(["unavailable", "rate_limited"])(
    "%s in the middle of a pipeline keeps the order",
    async (code) => {
      const faults = new Set([10, 11, 30]);
      const refuse = ({ data }) => faults.delete(data) && { code, message: "later", retry_after_ms: 5 };
      const { room } = await scene(server, { transport, ...intercept(refuse) });
      await sendAll(room, range(1, 50));
      expect(await stored(room)).toEqual(range(1, 50));
      expect(faults.size).toBe(0);
    },
  );

  test("the server's rate limit delays sends, and isn't hammered", async () => {
    const limited = await ownServer("--writes-per-second", "200", "--write-burst", "20");
    let attempts = 0;
    const { room } = await scene(limited, { transport, ...intercept(({ data }) => data && attempts++) });
    await sendAll(room, range(1, 200));
    expect(await stored(room)).toEqual(range(1, 200));
    expect(attempts).toBeGreaterThan(200);
    expect(attempts).toBeLessThan(800);
  });

  test("a send that is refused for good fails alone, and the rest keep their order", async () => {
    const { client, room } = await scene(server, { transport });
    const values = [1, tooLarge, 2, "y".repeat(2 << 20), 3, 4];
    const outcomes = await Promise.all(values.map((value) => outcome(room.send(value))));
    expect(outcomes).toEqual(["ok", "too_large", "ok", "too_large", "ok", "ok"]);
    expect(await stored(room)).toEqual([1, 2, 3, 4]);
    expect(client.outbox.get().map(({ status }) => status)).toEqual(["failed", "failed"]);
    for (const entry of client.outbox.get()) expect(client.outbox.discard(entry)).toBe(true);
    expect(client.outbox.get()).toEqual([]);
  });

  test("a malformed write fails alone, though the next names it as prev", async () => {
    const { room } = await scene(server, { transport });
    const deep = JSON.parse(`${"[".repeat(2000)}${"]".repeat(2000)}`);
    const malformed = [
      () => room.send("x", { id: "i".repeat(200) }),
      () => room.send("x", { id: "" }),
      () => room.send("x", { id: 7 }),
      () => room.send("x", { thread: "one" }),
      () => room.send("x", { mentions: "bob" }),
      () => room.edit(1.5, "x"),
      () => room.send(undefined),
      () => room.send(deep),
    ];
    const outcomes = await Promise.all(malformed.flatMap((write, n) => [write(), room.send(n)].map(outcome)));
    expect(outcomes).toEqual(malformed.flatMap(() => [expect.stringMatching(/bad_request|too_large/), "ok"]));
    expect(await stored(room)).toEqual(range(0, malformed.length - 1));
  });

  test("sends wait while disconnected, and keep the data that they were called with", async () => {
    const { client, room, direct } = await scene(server, { transport });
    client.disconnect();
    const data = { n: 1 };
    const first = room.send(data);
    data.n = 2;
    const [dropped, second] = [outcome(room.send("dropped")), room.send(data)];
    expect(client.outbox.discard(client.outbox.get()[1])).toBe(true);
    expect(await dropped).toBe("discarded");
    expect(await stored(direct)).toEqual([]);
    client.connect();
    await Promise.all([first, second]);
    expect(await stored(direct)).toEqual([{ n: 1 }, { n: 2 }]);
  });
});

test.each(["before", "after"])("a 502 %s the server acts neither loses nor doubles a send", async (when) => {
  const { proxy, client, room } = await scene(server, { transport: "sse" });
  await room.send(0);
  proxy.badGateway = when;
  const sending = sendAll(room, range(1, 5));
  await expect
    .poll(() => client.outbox.get()[0])
    .toMatchObject({ status: "pending", error: { code: "unavailable" } });
  proxy.badGateway = false;
  expect((await sending).map(({ duplicate }) => duplicate)).toEqual(Array(5).fill(when === "after"));
  expect(await stored(room)).toEqual(range(0, 5));
});

test("prev names only unacknowledged writes, so the dedup window can't break a chain", async () => {
  const commands = [];
  const { room } = await scene(
    server,
    intercept((command) => command.type === "publish" && commands.push(command)),
  );
  await Promise.all([room.send(1, { id: "a" }), room.send(2, { id: "b" })]);
  await room.send(3, { id: "c" });
  expect(commands.map(({ id, prev }) => [id, prev])).toEqual([
    ["a", undefined],
    ["b", "a"],
    ["c", undefined],
  ]);
});

test("a write older than the dedup window is not sent until it is retried", async () => {
  const { client, room } = await scene(server, { maxOutboxAgeMs: 60_000 });
  client.disconnect();
  const old = outcome(room.send("old"));
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 61_000 });
  onTestFinished(() => vi.useRealTimers());
  const recent = room.send("recent");
  client.connect();
  await recent;
  expect(await old).toBe("expired");
  await client.outbox.retry(client.outbox.get()[0]);
  expect(await stored(room)).toEqual(["recent", "old"]);
  expect(client.outbox.get()).toEqual([]);
});

test("one id is one message, while pending and afterwards", async () => {
  const { room } = await scene(server);
  const receipts = await sendAll(room, ["first", "second"], { id: "same" });
  expect(receipts.map(({ offset }) => offset)).toEqual([1, 1]);
  expect(await room.send("third", { id: "same" })).toMatchObject({ offset: 1, duplicate: true });
  expect(await stored(room)).toEqual(["first"]);
});

test("an admin can send in several users' names at once", async () => {
  const { direct } = await scene(server);
  const users = ["ada", "bob", "ada", "bob"];
  await Promise.all(users.map((user, n) => direct.send(n, { user })));
  const { events } = await direct.events();
  expect(events.toSorted((a, b) => a.data - b.data).map(({ user }) => user)).toEqual(users);
});

test("the outbox is bounded, in pending and in failed writes", async () => {
  const { client, room } = await scene(server, { maxOutboxWrites: 2 });
  client.disconnect();
  const outcomes = [1, 2, 3].map((n) => outcome(room.send(n)));
  client.connect();
  expect(await Promise.all(outcomes)).toEqual(["ok", "ok", "outbox_full"]);

  const reader = clientOf(server, { token: server.token("bob", { rooms: { "*": ["read"] } }) });
  await Promise.all(range(1, 120).map((n) => outcome(reader.room("closed").send(n))));
  expect(reader.outbox.get().map(({ write }) => write.data)).toEqual(range(21, 120));
});

test("data that isn't JSON rejects, and isn't queued", async () => {
  const { client, room } = await scene(server);
  const loop = {};
  loop.loop = loop;
  expect(await Promise.all([1n, loop].map((data) => outcome(room.send(data))))).toEqual([
    "bad_request",
    "bad_request",
  ]);
  expect(client.outbox.get()).toEqual([]);
});

test("closing rejects what is pending and all that follows", async () => {
  const { client, room } = await scene(server);
  const pending = outcome(room.send(1));
  void room.send("nobody waits for this one, and that is no unhandled rejection");
  client.close();
  const later = [room.send(2), room.events(), room.signal("x")].map(outcome);
  expect(await Promise.all([pending, ...later])).toEqual(Array(4).fill("closed"));
  expect(() => room.subscribe({}, () => {})).toThrow("the client is closed");
});

test("a proxy's limit on bodies fails only the write that is over it", async () => {
  const limited = (url, init) =>
    init.body?.length > 10_000 ? Promise.resolve(new Response("", { status: 413 })) : fetch(url, init);
  const { room, direct } = await scene(server, { transport: "sse", fetch: limited });
  const texts = range(1, 20).map((n) => `${n}`.padEnd(n === 7 ? 20_000 : 2000));
  const outcomes = await Promise.all(texts.map((text) => outcome(room.send(text))));
  expect(outcomes).toEqual(range(1, 20).map((n) => (n === 7 ? "too_large" : "ok")));
  expect(await stored(direct)).toEqual(texts.toSpliced(6, 1));
});

test("a queued write that names an offset is not applied to another data set", async () => {
  const wiped = await ownServer();
  const { client, room, name, user } = await scene(wiped);
  await room.send("old");
  client.disconnect();
  const writes = [
    room.deleteMessage(1),
    room.send("reply", { thread: 1 }),
    room.markRead(1),
    room.send("plain"),
  ].map(outcome);
  await wiped.close();
  await wiped.start();
  await clientOf(wiped, { token: wiped.token(user) })
    .room(name)
    .send("new");
  client.connect();
  expect(await Promise.all(writes)).toEqual(["epoch_changed", "epoch_changed", "epoch_changed", "ok"]);
  expect(await stored(room)).toEqual(["new", "plain"]);
});
