import type { RoomlogError } from "@roomlog/client";
import type { KeyboardEvent } from "react";
import { useChat } from "../conversation/chat";
import { hasTouchKeyboard } from "../lib/browser";
import { findMentions } from "../markdown/parse";
import { toastError } from "../ui/Toasts";
import { Editor } from "./Editor";
import { Typists } from "./Typists";
import { useDraft } from "./useDraft";

interface Props {
  label: string;
  thread?: number;
  onSend(): void;
  onEditLast(): void;
}

export function Composer({ label, thread, onSend, onEditLast }: Props) {
  const { room, people } = useChat();
  const [draft, setDraft] = useDraft(`${room.name}/${thread ?? ""}`);

  function change(text: string) {
    setDraft(text);
    if (text) room.typing({ thread });
  }

  function send(text: string) {
    const mentions = findMentions(text, people);
    setDraft("");
    onSend();
    room
      .send({ text }, { thread, mentions: mentions.length ? mentions : undefined })
      .catch((error: RoomlogError) => {
        // Any other failure leaves the message in the timeline, with a button to retry.
        if (error.code !== "outbox_full") return;
        setDraft(text);
        toastError(error);
      });
  }

  function handleKey(event: KeyboardEvent) {
    const page = { PageUp: -0.85, PageDown: 0.85 }[event.key];
    const list = event.currentTarget.closest(".column")?.querySelector(".scroller");
    if (page && list) list.scrollBy(0, page * list.clientHeight);
    else if (event.key === "ArrowUp" && !event.altKey && !draft) onEditLast();
    else return;
    event.preventDefault();
  }

  return (
    <div className="composer">
      <Editor
        label={label}
        submitLabel="Send"
        value={draft}
        people={people}
        focused={!hasTouchKeyboard()}
        onChange={change}
        onSubmit={send}
        onKeyDown={handleKey}
      />
      <Typists room={room.name} thread={thread} />
    </div>
  );
}
