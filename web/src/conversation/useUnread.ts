import type { InboxEntry, Room } from "@roomlog/client";
import { useEffect, useState } from "react";
import { usePageVisible } from "../lib/browser";
import { useWorkspace } from "../workspace/workspace";
import type { History } from "./useHistory";

/** Moves the read marker while the newest message is in view, and keeps the place of the "new messages" line. */
export function useUnread(room: Room, { read, unread }: InboxEntry, { timeline, atPresent }: History) {
  const { setReading } = useWorkspace();
  const { head, caughtUp, status } = timeline;
  const reading = usePageVisible() && atPresent && status === "ready";
  const [unreadAfter, setUnreadAfter] = useState(unread ? read : undefined);

  useEffect(() => {
    if (!reading && unread) setUnreadAfter(read);
  }, [reading, unread, read]);

  useEffect(() => {
    if (caughtUp?.messages) setUnreadAfter(caughtUp.from);
  }, [caughtUp]);

  useEffect(() => {
    // A marker that is refused leaves the badge on, which is the truth.
    if (reading && head > read) room.markRead(head).catch(() => {});
  }, [room, reading, head, read]);

  useEffect(() => {
    if (!reading) return;
    setReading(room.name);
    return () => setReading(undefined);
  }, [room, reading, setReading]);

  return { unreadAfter, clearUnread: () => setUnreadAfter(undefined) };
}
