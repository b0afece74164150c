import type { Message } from "@roomlog/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { toRows } from "../src/conversation/rows";
import { formatClock, formatSent } from "../src/lib/time";

/** Messages from "user hour:minute" lines. Hours past 23 are on the next day. */
function messagesOf(...lines: string[]): Message[] {
  return lines.map((line, index) => {
    const [user = "", hour, minute] = line.split(/[ :]/);
    const ts = new Date(2026, 0, 5, Number(hour), Number(minute)).getTime();
    return { type: "message", room: "r", offset: index + 1, ts, user, id: "same", reactions: [], replies: 0 };
  });
}

const rowsOf = (messages: Message[], unreadAfter?: number, hasOlder = false) =>
  toRows({ messages, pending: [], hasOlder, hasNewer: false }, "me", unreadAfter);

const starts = (...args: Parameters<typeof rowsOf>) =>
  rowsOf(...args).map((row) =>
    [row.startsDay && "day", row.startsUnread && "unread", row.startsGroup && "group"]
      .filter(Boolean)
      .join(" "),
  );

test("a group ends with another author, a pause or a new day", () => {
  const messages = messagesOf("ada 9:00", "ada 9:06", "ada 9:14", "grace 9:14", "grace 23:59", "grace 24:00");
  expect(starts(messages)).toEqual(["day group", "", "group", "group", "group", "day group"]);
});

test("the unread line goes before the first new message of someone else, if that is known", () => {
  const messages = messagesOf("ada 9:00", "me 9:01", "ada 9:02", "ada 9:03");
  expect(starts(messages, 1)).toEqual(["day group", "group", "unread group", ""]);
  expect(starts(messages, 3)).toEqual(["day group", "group", "group", "unread group"]);
  expect(starts(messages.slice(1), 0, true)).toEqual(["group", ""]);
});

test("keys differ though ids repeat", () => {
  const keys = rowsOf(messagesOf("ada 9:00", "grace 9:00", "ada 9:01")).map(({ key }) => key);
  expect(new Set(keys).size).toBe(3);
});

test("a time names its day, unless that is today", () => {
  vi.setSystemTime(new Date(2026, 0, 5, 0, 30));
  onTestFinished(() => void vi.useRealTimers());
  const [today, yesterday] = [new Date(2026, 0, 5, 0, 10).getTime(), new Date(2026, 0, 4, 23, 50).getTime()];
  expect(formatSent(today)).toBe(formatClock(today));
  expect(formatSent(yesterday).length).toBeGreaterThan(formatClock(yesterday).length);
});
