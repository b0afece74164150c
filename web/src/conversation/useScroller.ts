import { useVirtualizer } from "@tanstack/react-virtual";
import { useCallback, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import type { Row } from "./rows";
import { type History, MAX_MESSAGES } from "./useHistory";

/** The next page is read when the end of the list is this near. */
const READ_AHEAD_PX = 1200;
const AT_END_PX = 12;

function landingIndex(rows: readonly Row[], at: History["landing"]["at"]): number {
  if (at === "present") return -1;
  return rows.findIndex(({ message, startsUnread }) =>
    at === "unread" ? startsUnread : message.offset >= at,
  );
}

/** Virtualises the rows, keeps the newest in view while the user is there, and reads pages as they scroll. */
export function useScroller(rows: readonly Row[], history: History, padding: { start: number; end: number }) {
  const { timeline, landing, setAtPresent } = history;
  const ref = useRef<HTMLElement>(null);
  const [startIndex] = useState(() => landingIndex(rows, landing.at));
  const [landed, setLanded] = useState(startIndex < 0);
  const pinned = useRef(startIndex < 0);
  const lastTop = useRef(0);
  const heading = useRef(0);

  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => ref.current,
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    estimateSize: (index) => (rows[index]?.startsGroup ? 64 : 27),
    overscan: 10,
    paddingStart: padding.start,
    paddingEnd: padding.end,
    scrollPaddingStart: 72,
    // Holds the row at the top in place when pages come and go.
    anchorTo: "end",
  });
  // A row that turns out taller than its estimate must push up, not down, if it is above what the user was
  // reading. That includes a new page's last rows, which take the padding's place on the screen.
  virtualizer.shouldAdjustScrollPositionOnItemSizeChange = ({ key, start, end }) => {
    const top = virtualizer.scrollOffset ?? 0;
    return virtualizer.itemSizeCache.has(key) ? end <= top : start < top + padding.start;
  };

  useLayoutEffect(() => {
    if (startIndex < 0) return;
    const align = landing.at === "unread" ? "start" : "center";
    virtualizer.scrollToIndex(startIndex, { align, onSettled: () => setLanded(true) });
  }, [virtualizer, startIndex, landing.at]);

  function sync() {
    const element = ref.current;
    if (!element || !landed) return;
    const { scrollTop, scrollHeight, clientHeight } = element;
    const below = scrollHeight - clientHeight - scrollTop;
    // Only scrolling up lets go. The end also moves away when a row grows, and then the list must follow it.
    if (below <= AT_END_PX) pinned.current = true;
    else if (scrollTop < lastTop.current) pinned.current = false;
    // After a long absence the timeline reads the present afresh, and the user should still be there.
    if (timeline.hasNewer && timeline.loading !== "window") pinned.current = false;
    lastTop.current = scrollTop;
    setAtPresent(pinned.current);

    if (timeline.loading || timeline.error) return;
    // When most messages are deleted both ends are near, and a full window would swing between them for ever.
    const mayRead = (direction: number) =>
      timeline.messages.length < MAX_MESSAGES || heading.current === direction;
    if (timeline.hasOlder && scrollTop < READ_AHEAD_PX && mayRead(-1)) void timeline.loadOlder();
    else if (timeline.hasNewer && below < READ_AHEAD_PX && mayRead(1)) void timeline.loadNewer();
  }

  function onScroll() {
    heading.current = Math.sign((ref.current?.scrollTop ?? 0) - lastTop.current) || heading.current;
    sync();
  }

  const follow = useEffectEvent(() => {
    const element = ref.current;
    if (!element || !pinned.current) return;
    element.scrollTop = element.scrollHeight;
    lastTop.current = element.scrollTop;
  });
  const height = virtualizer.getTotalSize();
  const newest = rows.at(-1)?.key;
  // biome-ignore lint/correctness/useExhaustiveDependencies: these are what move the end of the list
  useLayoutEffect(() => follow(), [height, newest]);
  useEffect(() => {
    const observer = new ResizeObserver(() => follow());
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  useEffect(sync);

  return { ref, virtualizer, height, onScroll };
}
