import { expect, test } from "vitest";
import { siteForEachTest } from "./site";

const site = siteForEachTest("--demo");

test("people create and join a server, whose owner kicks and bans", async () => {
  site.expectNetworkErrors = true; // the refused join
  const ada = await site.signIn("ada");
  const grace = await site.signIn("grace");
  await ada.createServer("Book club");
  await grace.button("Explore servers").click();
  await grace.button("Join").click();

  await ada.button("Create a channel").click();
  await ada.say("Sci Fi 本", ada.page.getByLabel("Channel name"));
  await grace.link("sci-fi-本").click();
  await grace.say("spoilers");
  expect(await grace.button("Create a channel").count()).toBe(0);
  await ada.act("spoilers", "Delete");
  await ada.button("Delete", ada.dialog).click();
  await grace.has([]);

  await ada.chooseForMember("grace", "Kick");
  await ada.button("Kick", ada.dialog).click();
  await grace.button("Join server").click();
  await grace.say("back");
  await ada.has(["back"]);

  await ada.chooseForMember("grace", "Ban");
  await ada.button("Ban", ada.dialog).click();
  await grace.button("Join server").click();
  await grace.sees("You are banned from this server.");
  expect(await grace.link("Book club").count()).toBe(0);

  await ada.chooseForMember("grace", "Lift ban");
  await ada.page.getByRole("region", { name: "Banned" }).waitFor({ state: "detached" });
  await grace.button("Join server").click();
  await grace.has(["back"]);
});

test("an author who is no longer on the member list can be banned from their message", async () => {
  const ada = await site.signIn("ada");
  const grace = await site.signIn("grace");
  await ada.createServer("Book club");
  await grace.button("Explore servers").click();
  await grace.button("Join").click();
  await ada.page.waitForURL(/\/chat\/(?!roomlog\/)\w+\/general$/);
  await grace.page.waitForURL(ada.page.url());
  await grace.say("spam");
  await ada.has(["spam"]);

  const roster = `demo:server:${new URL(ada.page.url()).pathname.split("/")[2]}`;
  await site.call("DELETE", `/v1/rooms/${roster}/members/demo:grace`);
  await ada.page
    .getByRole("complementary", { name: "Members" })
    .getByText("grace")
    .waitFor({ state: "detached" });
  await ada.act("spam", "Ban author");
  await ada.button("Ban", ada.dialog).click();
  await ada.page.getByRole("region", { name: "Banned" }).getByText("grace").waitFor();
  const { members } = await site.call("GET", `/v1/rooms/${roster}:general/members`);
  expect(members).toContainEqual({ user: "demo:grace", role: "banned" });
});

test("a direct message reaches its two people and no third", async () => {
  const ada = await site.signIn("ada");
  const noor = await site.signIn("نور");
  await noor.say("hello");
  await ada.button("نور", ada.message("hello")).click();
  await ada.button("Send a direct message", ada.dialog).click();
  await ada.sees("This is the start of your direct messages");
  await ada.say("between us");

  await noor.link("Direct messages, 1 unread").click();
  await noor.link("ada, 1 unread").click();
  await noor.message("between us").waitFor();

  const alan = await site.visit(ada.page.url());
  await alan.signIn("alan");
  await alan.sees("This conversation isn't yours");
});
