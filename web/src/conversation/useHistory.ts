import { useTimeline } from "@roomlog/client/react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { useSession } from "../session/session";

/** How many messages are held at a time. Reading a page past it drops one from the far end. */
export const MAX_MESSAGES = 500;

/** Where the list starts. Each new `visit` draws it afresh. */
export interface Landing {
  visit: number;
  at: number | "unread" | "present";
}

export type History = ReturnType<typeof useHistory>;

/** A channel's or a thread's timeline, and the ways to move about in it. `linked` is the offset that the URL names. */
export function useHistory(room: string, thread: number | undefined, linked: number | undefined) {
  const { me } = useSession();
  const [around] = useState(linked);
  const timeline = useTimeline(room, { thread, around, pageSize: 100, maxMessages: MAX_MESSAGES });
  const [landing, setLanding] = useState<Landing>({ visit: 0, at: linked ?? "unread" });
  const [atPresent, setAtPresent] = useState(false);
  const [editing, setEditing] = useState<number>();

  async function goTo(at: Landing["at"], loading: Promise<void>) {
    await loading;
    setLanding(({ visit }) => ({ visit: visit + 1, at }));
  }

  const followed = useRef(linked);
  const followLink = useEffectEvent((offset: number) => goTo(offset, timeline.jumpTo(offset)));
  useEffect(() => {
    if (linked && linked !== followed.current) void followLink(linked);
    followed.current = linked;
  }, [linked]);

  const { setFollowing } = timeline;
  useEffect(() => setFollowing(atPresent), [setFollowing, atPresent]);

  return {
    timeline,
    landing,
    atPresent,
    setAtPresent,
    editing,
    setEditing,
    goToUnread: (after: number) => goTo("unread", timeline.jumpTo(after)),
    goToPresent: () => atPresent || goTo("present", timeline.jumpToPresent()),
    editLast: () =>
      setEditing(timeline.messages.findLast(({ user, deleted }) => user === me && !deleted)?.offset),
  };
}
