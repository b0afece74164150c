// Closes clients in awkward states, and prints what still holds the process open.
import { setTimeout as sleep } from "node:timers/promises";
import { Roomlog } from "@roomlog/client";
import { Timeline } from "@roomlog/client/timeline";
import WebSocket from "ws";

const [url, token, transport, name] = process.argv.slice(2);
const nothing = async () => [];
const options = {
  url,
  token: () => token,
  transport,
  WebSocket,
  storage: { getItem: nothing, setItem: nothing, removeItem: nothing, getAllKeys: nothing },
  timeoutMs: 600_000,
};
const ignore = () => {};

const busy = new Roomlog(options);
const room = busy.room(name);
const [event] = await Promise.all([new Promise((resolve) => room.subscribe({}, resolve)), room.send("hi")]);
for (const store of [new Timeline(room), room.presence(), room.typists(), busy.inbox])
  store.subscribe(ignore);
// The test's proxy stalls everything at this request.
room.members().catch(ignore);
const tokenless = new Roomlog({ ...options, token: () => new Promise(ignore) });
const retrying = new Roomlog({ ...options, token: () => Promise.reject(new Error("down")) });
for (const client of [tokenless, retrying]) client.connect();
await sleep(300);
void room.send("never answered");
const opening = new Roomlog(options);
opening.connect();
await sleep(0);

await Promise.all([busy, tokenless, retrying, opening].map((client) => client.close()));
const lingering = () => process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP/.test(kind));
const timers = lingering().filter((kind) => kind === "Timeout");
for (let tries = 0; tries < 200 && lingering().length; tries++) await sleep(10);
console.log(JSON.stringify({ echoed: event.data, lingering: [...timers, ...lingering()] }));
