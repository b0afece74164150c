import { expect, test } from "vitest";
import { Timeline } from "../src/timeline/index.js";
import { seededRandom } from "../testkit/index.js";
import { clientOf, outcome, scene, sharedServer, unique, watch } from "./support/world.js";

const server = sharedServer("--writes-per-second", "100000");
const SEEDS = process.env.ROOMLOG_CHAOS_SEEDS?.split(",") ?? ["1", "2", "15"];
const MAX_MESSAGES = 20;

test.each(SEEDS)("seed %s: after random operations, a timeline equals the server's pages", async (seed) => {
  const random = seededRandom(seed);
  const pick = (choices) => choices[random(choices.length)];
  const { proxy, client, room, name, admin, direct } = await scene(server, {
    transport: pick(["websocket", "sse"]),
  });
  const join = () => {
    const user = unique("user");
    return { user, room: clientOf(server, { token: server.token(user) }).room(name) };
  };
  const others = [join(), join()];
  const posts = [{ author: room, ...(await room.send("root")) }];
  const views = [undefined, 1].map((thread) => {
    const timeline = new Timeline(room, { thread, pageSize: 6, maxMessages: MAX_MESSAGES, maxReplay: 25 });
    return { thread, timeline, state: watch(timeline) };
  });

  const post = async (author, thread) =>
    posts.push({ author, ...(await author.send(random(1000), { thread })) });
  const recent = () => pick(posts.slice(-30));
  const emoji = () => pick(["👍", "🎉", "a"]);
  const writes = [
    (author) => post(author),
    (author) => post(author),
    (author) => post(author, 1),
    (author) => post(author, recent().offset),
    (author) => author.react(recent().offset, emoji()),
    (author) => author.react(pick(posts).offset, emoji()),
    (author) => author.unreact(recent().offset, emoji()),
    (_, { author, offset } = recent()) => author.edit(offset, random(1000)),
    (_, { author, offset } = recent()) => offset > 1 && author.deleteMessage(offset),
  ];
  const moves = [
    (timeline) => timeline.loadOlder(),
    (timeline) => timeline.loadNewer(),
    (timeline) => timeline.jumpTo(pick(posts).offset),
    (timeline) => timeline.jumpToPresent(),
    (timeline) => timeline.setFollowing(random(2) === 0),
  ];
  const faults = [
    () => proxy.cut(),
    () => client.disconnect(),
    () => client.connect(),
    () => random(4) === 0 && admin.eraseUser(others.splice(random(2), 1, join())[0].user),
  ];

  for (let round = 0; round < 6; round++) {
    const running = [];
    for (let step = 0; step < 60; step++) {
      // Some are refused, such as a reply to a reply, which is part of the test.
      const write = async () => pick(writes)(pick([room, ...others.map((other) => other.room)]));
      running.push(outcome(write()));
      if (random(5) === 0) running.push(pick(moves)(pick(views).timeline));
      if (random(15) === 0) running.push(pick(faults)());
      if (random(4) === 0) await direct.info();
    }
    client.connect();
    await Promise.all(running);

    const { head } = await direct.info();
    for (const { thread, state } of views) {
      await expect.poll(state).toMatchObject({ status: "ready", head, loading: undefined, error: undefined });
      const { messages, hasOlder, hasNewer, root } = state();
      const all = await room.messages({ thread, limit: 200, after: 0 });
      const start = all.messages.findIndex(({ offset }) => offset === messages[0].offset);
      expect(messages).toEqual(all.messages.slice(start, start + messages.length));
      expect(messages.length).toBeLessThanOrEqual(MAX_MESSAGES);
      expect({ hasOlder, hasNewer }).toEqual({
        hasOlder: start > 0,
        hasNewer: start + messages.length < all.messages.length,
      });
      if (thread) expect(root).toEqual((await room.messages({ after: 0, limit: 1 })).messages[0]);
    }
  }
});
