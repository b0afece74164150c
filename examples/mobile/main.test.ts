import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { startExample, startServer, temporaryFile } from "../testkit.js";

test("sleeps, changes network and is killed, and shows each message once", async () => {
  // With so rare a heartbeat, only the client's own reconnection can end a stall.
  const { server, proxy, say, history } = await startServer("--heartbeat", "5m");
  const env = {
    ROOMLOG_URL: proxy.url,
    ROOMLOG_TOKEN: server.token("ada"),
    STATE_FILE: await temporaryFile(),
  };
  let phone = startExample(env);
  const shown = () => phone.lines.filter((line) => !line.startsWith("* "));
  const line = (offset: number, user: string, text: string) => `${offset} ${user}: {"text":"${text}"}`;
  const expected = [line(1, "ada", "awake")];

  phone.type("awake");
  await expect.poll(shown).toEqual(expected);

  phone.type("/sleep");
  phone.type("written offline");
  await expect.poll(() => phone.lines).toContain("* asleep");
  await expect.poll(() => proxy.open).toBe(0);
  await say("bob", "missed");
  phone.type("/wake");
  expected.push(line(2, "bob", "missed"), line(3, "ada", "written offline"));
  await expect.poll(shown).toEqual(expected);

  // The old network carries one last message to the server, and nothing back.
  await expect.poll(async () => JSON.parse(await readFile(env.STATE_FILE, "utf8")).outbox).toEqual([]);
  proxy.loseAnswers();
  phone.type("stored unawares");
  await expect.poll(history).toHaveLength(4);
  proxy.stall();
  phone.type("lost on the way");
  phone.type("/network");
  expected.push(line(4, "ada", "stored unawares"), line(5, "ada", "lost on the way"));
  await expect.poll(shown).toEqual(expected);

  phone.type("/sleep");
  phone.type("left in the outbox");
  phone.type("/sleep"); // whose answer shows that the line before is saved
  await expect.poll(() => phone.lines.filter((line) => line === "* asleep")).toHaveLength(3);
  await phone.stop("SIGKILL");
  await say("bob", "while it was dead");
  phone = startExample(env);
  await expect
    .poll(shown)
    .toEqual([line(6, "bob", "while it was dead"), line(7, "ada", "left in the outbox")]);
});
