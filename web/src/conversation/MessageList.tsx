import { ArrowDown, Compass, TriangleAlert } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useCallback, useMemo, useState } from "react";
import { isCommandKey } from "../lib/browser";
import { isolate, nameOf } from "../lib/names";
import { explain } from "../lib/text";
import { useSession } from "../session/session";
import { Notice } from "../ui/Notice";
import { textOf } from "./chat";
import { Divider } from "./Divider";
import { EDGE_PX, Edge } from "./Edge";
import { MessageView } from "./MessageView";
import { toRows } from "./rows";
import { Skeleton } from "./Skeleton";
import type { History } from "./useHistory";
import { useScroller } from "./useScroller";

interface Props {
  label: string;
  history: History;
  /** What stands above the first message. */
  intro: ReactNode;
  unreadAfter?: number;
  onPresent(): void;
}

export function MessageList(props: Props) {
  const { timeline, landing, atPresent } = props.history;
  const { status, error, hasNewer } = timeline;

  if (status !== "ready" && error?.code === "not_found") {
    return (
      <Notice
        art={<Compass size={30} />}
        title="There is no such thread"
        text="The link may be mistyped, or its message too old."
      />
    );
  }
  if (status !== "ready" && error) {
    return (
      <Notice art={<TriangleAlert size={30} />} title="The messages couldn't be loaded" text={explain(error)}>
        <button type="button" className="button" onClick={timeline.jumpToPresent}>
          Try again
        </button>
      </Notice>
    );
  }
  if (status !== "ready") return <Skeleton className="history" groups={9} />;
  return (
    <div className="history">
      <Rows key={landing.visit} {...props} />
      {(hasNewer || !atPresent) && (
        <button type="button" className="to-present" onClick={props.onPresent}>
          Jump to present <ArrowDown size={16} />
        </button>
      )}
      <Announcer history={props.history} />
    </div>
  );
}

function Rows({ label, history, intro, unreadAfter }: Props) {
  const { me } = useSession();
  const { timeline, landing, editing, setEditing } = history;
  const { messages, pending, hasOlder, hasNewer } = timeline;
  const rows = useMemo(
    () => toRows({ messages, pending, hasOlder, hasNewer }, me, unreadAfter),
    [messages, pending, hasOlder, hasNewer, me, unreadAfter],
  );
  const [introPx, measureIntro] = useHeight();
  const { ref, virtualizer, height, onScroll } = useScroller(rows, history, {
    start: hasOlder ? EDGE_PX : introPx,
    end: hasNewer ? EDGE_PX : 14,
  });
  const items = virtualizer.getVirtualItems();

  return (
    <section
      ref={ref}
      className="scroller"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and is the way in to the messages
      tabIndex={0}
      onScroll={onScroll}
      onKeyDown={moveFocus}
    >
      <div className="rows" style={{ height }}>
        {hasOlder ? (
          <Edge side="older" timeline={timeline} />
        ) : (
          <div ref={measureIntro} className="rows-start">
            {intro}
          </div>
        )}
        {items.map(({ index, start }) => {
          const row = rows[index];
          if (!row) return null;
          const { offset } = row.message;
          return (
            <div
              key={row.key}
              ref={virtualizer.measureElement}
              data-index={index}
              className="row"
              style={{ top: start }}
            >
              <Divider day={row.startsDay ? row.message.ts : undefined} unread={row.startsUnread} />
              <MessageView
                message={row.message}
                pending={row.pending}
                startsGroup={row.startsGroup}
                linked={offset === landing.at}
                editing={offset === editing}
                onEdit={setEditing}
              />
            </div>
          );
        })}
        {hasNewer && <Edge side="newer" timeline={timeline} />}
      </div>
    </section>
  );
}

function useHeight() {
  const [height, setHeight] = useState(0);
  const measure = useCallback((element: HTMLDivElement) => {
    setHeight(element.offsetHeight);
    const observer = new ResizeObserver(() => setHeight(element.offsetHeight));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [height, measure] as const;
}

/** Up and down move between messages. From the list itself they enter at the last one in view. */
function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const { currentTarget: list, target } = event;
  const messages = [...list.querySelectorAll<HTMLElement>("article")];
  const index = messages.findIndex((one) => one.contains(target as Node));
  if (!step || !isCommandKey(event)) return;
  event.preventDefault();
  const { bottom } = list.getBoundingClientRect();
  const next =
    index < 0 ? messages.findLast((one) => one.getBoundingClientRect().top < bottom) : messages[index + step];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

/** Reads arrivals aloud. The list can't be the live region, because scrolling adds rows to it too. */
function Announcer({ history: { timeline } }: Pick<Props, "history">) {
  const { me } = useSession();
  const [since] = useState(timeline.head);
  const last = timeline.messages.at(-1);
  const arrived = last && last.offset > since && last.user !== me && !last.deleted;
  return (
    <p className="visually-hidden" aria-live="polite">
      {arrived && `${isolate(nameOf(last.user))} says: ${textOf(last.data).slice(0, 300)}`}
    </p>
  );
}
