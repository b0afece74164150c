import "./conversation.css";
import type { InboxEntry } from "@roomlog/client";
import { useRoom } from "@roomlog/client/react";
import { ArrowUp } from "lucide-react";
import { type ReactNode, useMemo, useRef } from "react";
import { useLocation, useSearch } from "wouter";
import { Composer } from "../composer/Composer";
import { ConnectionBanner } from "../connection/ConnectionBanner";
import { isStrayTyping, usePageKeys } from "../lib/browser";
import { readSpot, spotPath } from "../lib/routes";
import { ChatContext, type Moderation } from "./chat";
import { MessageList } from "./MessageList";
import { RefusedEdits } from "./RefusedEdits";
import { ThreadPanel } from "./ThreadPanel";
import { useHistory } from "./useHistory";
import { useUnread } from "./useUnread";

interface Props {
  entry: InboxEntry;
  path: string;
  /** Such as "#general". */
  label: string;
  people: readonly string[];
  moderation?: Moderation;
  intro: { art: ReactNode; title: string; text: string };
  /** The side panel, while no thread is open. */
  aside?: ReactNode;
}

/** A channel or a direct conversation. */
export function Conversation({ entry, path, label, people, moderation, intro, aside }: Props) {
  const room = useRoom(entry.room);
  const [, navigate] = useLocation();
  const { thread, message } = readSpot(useSearch());
  const history = useHistory(room.name, undefined, thread ? undefined : message);
  const { unreadAfter, clearUnread } = useUnread(room, entry, history);
  const column = useRef<HTMLDivElement>(null);
  const { timeline } = history;
  const chat = useMemo(
    () => ({
      room,
      path,
      people,
      moderation,
      openThread: (thread: number) => navigate(spotPath(path, { thread })),
    }),
    [room, path, people, moderation, navigate],
  );

  const focusComposer = () => column.current?.querySelector<HTMLElement>(".composer textarea")?.focus();
  function toPresent() {
    if (message && !thread) navigate(path, { replace: true });
    clearUnread();
    history.goToPresent();
  }
  function closeThread() {
    navigate(path);
    focusComposer();
  }
  usePageKeys((event) => {
    if (!thread && isStrayTyping(event)) focusComposer();
    if (event.key !== "Escape") return;
    if (thread) return closeThread();
    toPresent();
    focusComposer();
  });

  const unreadAbove =
    unreadAfter !== undefined && timeline.hasOlder && (timeline.messages[0]?.offset ?? 0) > unreadAfter;
  return (
    <ChatContext value={chat}>
      <div ref={column} className="column">
        <div className="banners">
          <ConnectionBanner caughtUp={timeline.caughtUp} />
          {unreadAbove && (
            <button type="button" className="banner" onClick={() => history.goToUnread(unreadAfter)}>
              <ArrowUp size={16} /> Jump to the first new message
            </button>
          )}
        </div>
        <MessageList
          label="Messages"
          history={history}
          unreadAfter={unreadAfter}
          onPresent={toPresent}
          intro={
            <div className="intro">
              <div className="notice-art">{intro.art}</div>
              <h2>{intro.title}</h2>
              <p>
                <bdi>{intro.text}</bdi>
              </p>
            </div>
          }
        />
        {!thread && <RefusedEdits room={room.name} />}
        <Composer label={`Message ${label}`} onSend={toPresent} onEditLast={history.editLast} />
      </div>
      {thread ? <ThreadPanel key={thread} thread={thread} linked={message} onClose={closeThread} /> : aside}
    </ChatContext>
  );
}
