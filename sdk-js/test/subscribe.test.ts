import { describe, expect, test } from "vitest";
import WebSocket from "ws";
import { intercept } from "./support/intercept.js";
import {
  clientOf,
  connected,
  ownServer,
  range,
  record,
  scene,
  sendAll,
  sharedServer,
  TRANSPORTS,
  unique,
} from "./support/world.js";

const server = sharedServer();

describe.each(TRANSPORTS)("over %s", (transport) => {
  test("history and live events come once and in order, under writes and disconnects", async () => {
    const { proxy, room, direct } = await scene(server, { transport });
    await sendAll(direct, range(1, 1500));
    const offsets = [];
    room.subscribe({ after: 0 }, ({ offset }) => {
      offsets.push(offset);
      if (offset % 400 === 0) proxy.cut();
    });
    for (let batch = 0; batch < 25; batch++) await sendAll(direct, range(1, 20));
    await expect.poll(() => offsets).toEqual(range(1, 2000));
  });

  test("a subscription that has seen nothing still resumes without loss", async () => {
    const { client, room, direct } = await scene(server, { transport });
    const seen = record(room);
    await seen.live();
    client.disconnect();
    await sendAll(direct, ["a", "b"]);
    await direct.setMember("bob", "member");
    client.connect();
    await seen.live(2);
    expect(seen.offsets()).toEqual([1, 2, 3]);
    expect(seen.lives).toMatchObject([
      { from: 0, head: 0, events: 0, resumed: false },
      { from: 0, head: 3, events: 3, messages: 2, resumed: true },
    ]);
  });

  test("a second reconnection with no new traffic replays nothing", async () => {
    const { proxy, room, direct } = await scene(server, { transport });
    await sendAll(direct, range(1, 5));
    const seen = record(room, { after: 2 });
    for (const count of [1, 2]) {
      await seen.live(count);
      proxy.cut();
    }
    await seen.live(3);
    expect(seen.offsets()).toEqual([3, 4, 5]);
    expect(seen.lives[2]).toMatchObject({ from: 5, head: 5, events: 0 });
  });

  test("1,000 rooms resume on one connection", async () => {
    const { proxy, client, admin } = await scene(server, { transport });
    const names = range(1, 1000).map(() => unique("many"));
    const seen = names.map((name) => record(client.room(name), { after: 0 }));
    await expect.poll(() => seen.every(({ lives }) => lives.length)).toBe(true);
    proxy.badGateway = "before";
    proxy.cut();
    await Promise.all(names.map((name) => admin.room(name).send(name)));
    proxy.badGateway = false;
    await expect.poll(() => seen.every(({ lives }) => lives.length === 2)).toBe(true);
    expect(seen.map(({ events }) => events.map(({ data }) => data))).toEqual(names.map((name) => [name]));
    expect(proxy.open).toBe(1);
  });

  test("rooms past the server's limit are refused, and the rest go live", async () => {
    const { client } = await scene(server, { transport });
    const seen = range(1, 2003).map(() => record(client.room(unique("many"))));
    const count = (what) => seen.filter((each) => each[what].length).length;
    await expect.poll(() => [count("lives"), count("errors")]).toEqual([2000, 3]);
  });

  test("awkward data and room names arrive intact", async () => {
    const { client } = await scene(server, { transport });
    const room = client.room(`${unique("ü")} ?#%2F&=+.. 😀`);
    const values = [
      "a\nb\r\n\nid: 9\ndata: {}\n\n",
      "\u0000\u2028</script>",
      "é😀".repeat(10_000),
      null,
      0,
      [{}],
    ];
    const seen = record(room, { after: 0 });
    await sendAll(room, values);
    await seen.reach(values.length);
    expect(seen.events.map(({ data }) => data)).toEqual(values);
    expect((await room.events()).events).toEqual(seen.events);
  });

  test("subscribe, unsubscribe, subscribe in one tick leaves one live subscription", async () => {
    const { client, room, direct } = await scene(server, { transport });
    client.connect();
    await connected(client);
    const dropped = record(room);
    dropped.stop();
    const kept = record(room);
    dropped.stop();
    await kept.live();
    await direct.send("hi");
    await kept.reach(1);
    expect([dropped.offsets(), kept.offsets()]).toEqual([[], [1]]);
  });

  test("subscribers at different offsets share a room, and one's fault is its own", async () => {
    const { room, direct } = await scene(server, { transport });
    await sendAll(direct, range(1, 50));
    const live = record(room);
    await live.live();
    const [all, some, ahead] = [0, 40, 9000].map((after) => record(room, { after }));
    const skipping = record(room, { after: 0, maxReplay: 10 });
    await skipping.live();
    await sendAll(direct, range(51, 60));
    await all.reach(60);
    expect(all.offsets()).toEqual(range(1, 60));
    expect(some.offsets()).toEqual(range(41, 60));
    expect(live.offsets()).toEqual(range(51, 60));
    expect(live.lives).toHaveLength(1);
    expect(skipping.offsets()).toEqual(range(51, 60));
    expect(skipping.gaps).toEqual([{ after: 0, first: 51, reason: "max_replay" }]);
    expect([ahead.errors, ahead.events]).toEqual([["offset_ahead"], []]);
  });

  test("when the lowest position is past the head, those who asked for the head go on", async () => {
    const { room, direct } = await scene(server, { transport });
    const [ahead, fromHead] = [record(room, { after: 7 }), record(room)];
    await fromHead.live();
    await direct.send("hi");
    await fromHead.reach(1);
    expect(ahead.errors).toEqual(["offset_ahead"]);
  });

  test("rooms come and go without disturbing the others", async () => {
    const { proxy, client, room, direct } = await scene(server, { transport });
    const seen = record(room, { after: 0 });
    await seen.live();
    const statuses = new Set();
    client.connection.subscribe(({ status }) => statuses.add(status));
    for (let round = 0; round < 10; round++) {
      const other = record(client.room(unique("other")));
      await Promise.all([sendAll(direct, range(1, 10)), other.live()]);
      other.stop();
    }
    await seen.reach(100);
    expect(seen.offsets()).toEqual(range(1, 100));
    expect(seen.lives).toHaveLength(1);
    expect(statuses).not.toContain("reconnecting");
    await expect.poll(() => proxy.open).toBe(1);
  });

  test("a gap with no handler goes to the client", async () => {
    const errors = [];
    const { room, direct } = await scene(server, { transport, onError: (error) => errors.push(error) });
    await sendAll(direct, range(1, 20));
    const seen = record(room, { after: 3, maxReplay: 5, onGap: undefined });
    await seen.live();
    await direct.send(21);
    await seen.reach(21);
    expect(seen.offsets()).toEqual([21]);
    expect(errors).toMatchObject([{ code: "gap", message: expect.stringContaining("events 4 to 20") }]);
  });

  test("a refused room doesn't stop the others", async () => {
    const open = unique("open");
    const client = clientOf(server, {
      transport,
      token: server.token("ada", { rooms: { [open]: ["read"] } }),
    });
    const [refused, allowed] = [record(client.room("private")), record(client.room(open))];
    await allowed.live();
    await expect.poll(() => refused.errors).toEqual(["forbidden"]);
  });

  test("a changed epoch ends the subscription, even where its offset is still in range", async () => {
    const wiped = await ownServer();
    const { proxy, room, direct } = await scene(wiped, { transport });
    const seen = record(room, { after: 0 });
    await sendAll(direct, ["old", "old"]);
    await seen.reach(2);
    proxy.badGateway = "before";
    await wiped.close();
    await wiped.start();
    await sendAll(direct, ["new", "new", "new"]);
    proxy.badGateway = false;
    await expect.poll(() => seen.errors).toEqual(["epoch_changed"]);
    expect(seen.offsets()).toEqual([1, 2]);
    await record(room, { after: 0 }).reach(3);
  });
});

test("listeners that throw or reject are reported, and delivery goes on", async () => {
  const errors = [];
  const { room, direct } = await scene(server, { onError: (error) => errors.push(error.message) });
  room.subscribe({ after: 0 }, ({ data }) => {
    throw new Error(`thrown ${data}`);
  });
  room.subscribe({ after: 0 }, ({ data }) => Promise.reject(new Error(`rejected ${data}`)));
  const seen = record(room, { after: 0 });
  await sendAll(direct, [1, 2]);
  await seen.reach(2);
  expect(errors.sort()).toEqual(["rejected 1", "rejected 2", "thrown 1", "thrown 2"]);
});

test("a listener may stop itself or disconnect in the middle of a batch", async () => {
  const { client, room, direct } = await scene(server);
  await sendAll(direct, range(1, 10));
  const early = [];
  const stop = room.subscribe({ after: 0 }, ({ offset }) => early.push(offset) === 2 && stop());
  room.subscribe({ after: 0 }, ({ offset }) => offset === 5 && client.disconnect());
  const seen = record(room, { after: 0 });
  await expect.poll(() => client.connection.get().status).toBe("disconnected");
  expect(seen.offsets().length).toBeLessThanOrEqual(5);
  client.connect();
  await seen.reach(10);
  expect([early, seen.offsets()]).toEqual([[1, 2], range(1, 10)]);
});

test("a subscription that meets a passing fault is asked for again", async () => {
  let faults = 2;
  const { room, direct } = await scene(
    server,
    intercept(
      ({ type }) => type === "subscribe" && faults-- > 0 && { code: "unavailable", message: "later" },
    ),
  );
  await direct.send("hi");
  await record(room, { after: 0 }).reach(1);
  expect(faults).toBe(-1);
});

test("a send right after subscribing from the head is delivered, however late the subscription starts", async () => {
  let faults = 1;
  const late = intercept(
    ({ type }) => type === "subscribe" && faults-- > 0 && { code: "unavailable", message: "later" },
  );
  const { room } = await scene(server, late);
  const seen = record(room);
  await room.send("mine");
  await seen.reach(1);
});

test("bad names and offsets are refused at the call", async () => {
  const { client, room } = await scene(server);
  for (const name of ["", ".", "..", "a/b", "a*", "\ud800", undefined]) {
    expect(() => client.room(name)).toThrow(/not a valid room name/);
  }
  for (const after of [-1, 1.5, Number.NaN, "3"])
    expect(() => record(room, { after })).toThrow(/after must be/);
});

test("events that pass while a room is asked for again don't put its subscriber past the head", async () => {
  // The server reads the head before it ends the subscription before, which delivers meanwhile.
  class StaleHead extends WebSocket {
    emit(name, data, ...rest) {
      const stale = name === "message" && String(data).replace('"result":{"head":2}', '"result":{"head":1}');
      return super.emit(name, stale || data, ...rest);
    }
  }
  const { room, direct } = await scene(server, { WebSocket: StaleHead });
  const first = record(room, { after: 0 });
  await first.live();
  await sendAll(direct, [1, 2]);
  await first.reach(2);
  const second = record(room, { after: 0 });
  await direct.send(3);
  await second.reach(3);
  expect([first.errors, first.offsets()]).toEqual([[], [1, 2, 3]]);
});
