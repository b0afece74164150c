import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import WebSocket from "ws";
import { Roomlog } from "../../src/index.js";
import { TestProxy, TestServer } from "../../testkit/index.js";

export const TRANSPORTS = ["websocket", "sse"];

let names = 0;
export const unique = (prefix) => `${prefix}-${++names}`;
export const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);
export const connected = (client) => expect.poll(() => client.connection.get().status).toBe("connected");

/** The code that a promise rejects with, or "ok". */
export const outcome = (promise) =>
  promise.then(
    () => "ok",
    (error) => error.code,
  );

/** A server for all the tests of a file or a describe block. */
export function sharedServer(...flags) {
  const server = new TestServer(...flags);
  beforeAll(() => server.start().then(() => {}));
  afterAll(() => server.close());
  return server;
}

/** A server for one test, which may kill it. */
export function ownServer(...flags) {
  const server = new TestServer(...flags);
  onTestFinished(() => server.close());
  return server.start();
}

export async function proxyTo(server) {
  const proxy = await new TestProxy(server).start();
  onTestFinished(() => proxy.close());
  return proxy;
}

/** A client that is closed after the test. Unless it is given `onError`, any error that it reports fails the test. */
export function clientOf({ url }, options) {
  const errors = [];
  const client = new Roomlog({
    url,
    WebSocket,
    maxBackoffMs: 200,
    onError: (e) => errors.push(e),
    ...options,
  });
  onTestFinished(async () => {
    await client.close();
    expect(errors).toEqual([]);
  });
  return client;
}

/** A new room, with a new user who reaches it through a proxy and an admin whose proxy stays healthy. */
export async function scene(server, options = {}) {
  const proxy = await proxyTo(server);
  const name = unique("room");
  const user = unique("ada");
  const client = clientOf(proxy, { token: server.token(user), ...options });
  const admin = clientOf(await proxyTo(server), { token: server.token("root", { admin: true }) });
  return { proxy, name, user, client, room: client.room(name), admin, direct: admin.room(name) };
}

/** Subscribes, and keeps all that the subscription reports. */
export function record(room, options = {}) {
  const seen = {
    events: [],
    lives: [],
    gaps: [],
    errors: [],
    offsets: () => seen.events.map(({ offset }) => offset),
    live: (count = 1) => expect.poll(() => seen.lives.length).toBeGreaterThanOrEqual(count),
    reach: (offset) => expect.poll(() => seen.events.at(-1)?.offset).toBe(offset),
    stop: room.subscribe(
      {
        onLive: (catchUp) => seen.lives.push(catchUp),
        onGap: (gap) => seen.gaps.push(gap),
        onError: (error) => seen.errors.push(error.code),
        ...options,
      },
      (event) => seen.events.push(event),
    ),
  };
  return seen;
}

export const sendAll = (room, values, options) =>
  Promise.all(values.map((value) => room.send(value, options)));

/** The data of every message that the server holds for a room. */
export async function stored(room) {
  const events = [];
  for (;;) {
    const page = await room.events({ after: events.at(-1)?.offset ?? 0, limit: 1000 });
    if (!page.events.length) return events.filter(({ type }) => type === "message").map(({ data }) => data);
    events.push(...page.events);
  }
}

/** Keeps a store running, and returns its `get`. */
export function watch(store) {
  onTestFinished(store.subscribe(() => {}));
  return store.get;
}
