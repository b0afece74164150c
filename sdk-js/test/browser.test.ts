import type { Browser } from "playwright-core";
import { createElement } from "react";
import { renderToString } from "react-dom/server";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../testkit/index.js";
import { bundle } from "./support/bundle.js";
import { Chat } from "./support/chat.js";
import { clientOf, range, record, scene, sendAll, sharedServer, stored } from "./support/world.js";

// Long enough that no test here can pass by waiting for the watchdog.
const server = sharedServer("--heartbeat", "1m");
let browser: Browser;
let script: string;

beforeAll(async () => {
  [browser, script] = await Promise.all([
    launchBrowser(),
    bundle("test/support/page.ts", { development: true }),
  ]);
});
afterAll(() => browser?.close());

/** A scene with a browser profile. `tab()` opens a page in which `client` and `room` are the scene's user's. */
async function browserScene() {
  const made = await scene(server);
  const { proxy, name, user } = made;
  proxy.files.set("/", {
    type: "text/html",
    body: '<main></main><script type="module" src="/page.js"></script>',
  });
  proxy.files.set("/page.js", { type: "text/javascript", body: script });
  proxy.files.set("/favicon.ico", { type: "image/x-icon", body: "" });
  const context = await browser.newContext();
  const problems = [];
  context.on("weberror", (error) => problems.push(error.error().message));
  // Chromium itself logs each request that the proxy breaks.
  context.on("console", (entry) => {
    if (entry.type() === "error" && !/^(Failed to load|WebSocket connection)/.test(entry.text())) {
      problems.push(entry.text());
    }
  });
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
  });

  const start = (page, options) =>
    page.evaluate(
      ({ name, options }) => {
        window.client = new Roomlog({ url: "/", storage: indexedDBStorage(), ...options });
        window.room = client.room(name);
        window.seen = [];
        window.follow = (options) => void room.subscribe(options, ({ data }) => seen.push(data));
      },
      { name, options: { token: server.token(user), maxBackoffMs: 200, ...options } },
    );
  const tab = async (options) => {
    const page = await context.newPage();
    await page.goto(proxy.url);
    await start(page, options);
    return page;
  };
  return { ...made, context, tab, start };
}

const inPage = (page, read) => expect.poll(() => page.evaluate(read), { interval: 50 });
const state = () => client.connection.get();
const savedRecords = async () => (await indexedDBStorage().getAllKeys()).length;

test.each(["websocket", "sse"])("over %s, sends and events survive cuts", async (transport) => {
  const { proxy, tab } = await browserScene();
  proxy.blockWebSocket = transport === "sse" && "refuse";
  const page = await tab();
  await page.evaluate(() => follow({ after: 0 }));
  for (const batch of range(0, 4)) {
    await page.evaluate(
      (values) => void values.map((value) => room.send(value)),
      range(batch * 20 + 1, batch * 20 + 20),
    );
    proxy.cut();
  }
  await inPage(page, () => seen).toEqual(range(1, 100));
  await inPage(page, state).toMatchObject({ status: "connected", transport });
});

test("over SSE, three tabs of 60 rooms leave the browser connections to spare", async () => {
  const { proxy, tab, name } = await browserScene();
  for (const n of range(1, 3)) {
    const page = await tab({ transport: "sse" });
    const echoed = await page.evaluate(async (prefix) => {
      const rooms = Array.from({ length: 60 }, (_, index) => client.room(`${prefix}-${index}`));
      const events = rooms.map((room) => new Promise((resolve) => room.subscribe({}, resolve)));
      await Promise.all(rooms.map((room) => room.send("hi")));
      return (await Promise.all(events)).length;
    }, `${name}-${n}`);
    expect(echoed).toBe(60);
  }
  await expect.poll(() => proxy.open).toBe(3);
});

test("IndexedDB keeps the outbox and the position through a reload", async () => {
  const { tab, start, direct } = await browserScene();
  const page = await tab();
  await page.evaluate(() => follow({ after: 0, resume: true }));
  await direct.send("seen");
  await inPage(page, () => seen).toEqual(["seen"]);
  await page.evaluate(() => {
    client.disconnect();
    for (const value of [1, 2, 3]) void room.send(value);
  });
  await inPage(page, savedRecords).toBe(4);
  await page.reload();
  await start(page);
  await page.evaluate(() => follow({ after: 0, resume: true }));
  await inPage(page, () => seen).toEqual([1, 2, 3]);
  await inPage(page, savedRecords).toBe(1);
});

test("when the network returns, two tabs send their own and a closed tab's outbox once, without waiting", async () => {
  const { context, proxy, tab, direct } = await browserScene();
  const pages = [];
  for (const _ of range(1, 3)) pages.push(await tab({ maxBackoffMs: 600_000 }));
  await context.setOffline(true);
  proxy.badGateway = "before";
  for (const [index, page] of pages.entries()) {
    await page.evaluate(
      (values) => void values.map((value) => room.send(value)),
      range(index * 10, index * 10 + 9),
    );
    // Each failure doubles the backoff, until it is longer than this test would wait.
    await inPage(page, () => {
      const { retryAt = 0 } = client.connection.get();
      return retryAt - Date.now() > 60_000 || client.connect();
    }).toBe(true);
  }
  await inPage(pages[0], savedRecords).toBe(30);
  await pages[2].close();
  proxy.badGateway = false;
  await context.setOffline(false);
  await inPage(pages[0], savedRecords).toBe(0);
  const all = await stored(direct);
  expect(all.toSorted((a, b) => Math.floor(a / 10) - Math.floor(b / 10))).toEqual(range(0, 29));
});

test.each(["websocket", "sse"])(
  "over %s, a return to the foreground replaces a dead link",
  async (transport) => {
    const { proxy, tab, direct } = await browserScene();
    const page = await tab({ transport });
    await page.evaluate(() => follow({ after: 0 }));
    await inPage(page, state).toMatchObject({ status: "connected" });
    proxy.stall();
    await direct.send("while hidden");
    await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    await inPage(page, () => seen).toEqual(["while hidden"]);
  },
);

test("without crypto, TextDecoder or a streaming fetch, as in React Native, SSE goes through XMLHttpRequest", async () => {
  const { proxy, tab, start, direct } = await browserScene();
  const page = await tab();
  const kinds = new Set();
  page.on("request", (request) => request.url().endsWith("/v1/sse") && kinds.add(request.resourceType()));
  await page.evaluate(() => {
    delete Response.prototype.body;
    for (const name of ["crypto", "TextDecoder"]) Object.defineProperty(window, name, { value: undefined });
  });
  proxy.blockWebSocket = "refuse";
  await start(page);
  await page.evaluate(() => {
    follow({ after: 0 });
    return Promise.all([room.send("é\n😀"), room.send("two")]);
  });
  await inPage(page, () => seen).toEqual(["é\n😀", "two"]);
  await sendAll(direct, Array(100).fill("x".repeat(50_000)));
  await inPage(page, () => seen.length).toBe(102);
  expect([...kinds]).toEqual(["xhr"]);
  await expect
    .poll(() => proxy.requests.filter((request) => request === "POST /v1/sse").length)
    .toBeGreaterThan(1);
});

test("the hooks render on a server, hydrate under StrictMode, and let go when unmounted", async () => {
  const { proxy, tab, client: onServer, name, user, direct } = await browserScene();
  await direct.setMember(user, "member");
  await direct.send("history");
  const html = renderToString(createElement(Chat, { client: onServer, name }));
  expect(html).toContain("loading");
  expect(onServer.connection.get().status).toBe("idle");

  const page = await tab();
  await page.evaluate((html) => {
    const main = document.querySelector("main");
    main.innerHTML = html;
    window.root = ReactDOM.hydrateRoot(main, React.createElement(window.Chat, { client, name: room.name }));
  }, html);
  const view = () => JSON.parse(document.querySelector("pre").textContent);
  await inPage(page, view).toMatchObject({
    messages: ["history"],
    events: [1, 2],
    present: [user],
    unread: [1],
  });
  expect(proxy.requests.filter((request) => /\/messages|\/ws/.test(request))).toHaveLength(2);

  const bob = clientOf(server, { token: server.token("bob") }).room(name);
  await record(bob).live();
  bob.typing();
  await inPage(page, view).toMatchObject({ typists: ["bob"] });
  await page.evaluate(() => {
    client.disconnect();
    void room.send("queued");
  });
  await inPage(page, view).toMatchObject({ connection: "disconnected", pending: ["queued"], outbox: 1 });
  await page.evaluate(() => client.connect());
  await inPage(page, view).toMatchObject({ messages: ["history", "queued"], pending: [], events: [1, 2, 3] });

  await page.evaluate(() => root.unmount());
  await expect.poll(() => direct.readPresence()).toMatchObject({ count: 0 });
});

test("a burst of changes doesn't look like an endless loop to React", async () => {
  const page = await (await browserScene()).tab({ storage: undefined });
  await page.evaluate(() => {
    client.disconnect();
    const app = React.createElement(RoomlogProvider, { client }, React.createElement(Queued));
    ReactDOM.createRoot(document.querySelector("main")).render(app);
  });
  await page.getByText("0 queued").waitFor();
  await page.evaluate(async () => {
    // Each in a tick of its own, with no turn for React's scheduler, as when frames have piled up.
    for (let count = 0; count < 300; count++) await void room.send(count);
  });
  await page.getByText("300 queued").waitFor();
});
