import type { Message } from "@roomlog/client";
import { Ban, Link2, MessageSquareText, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { spotPath } from "../lib/routes";
import { useSession } from "../session/session";
import { Confirm } from "../ui/Dialog";
import { IconButton } from "../ui/IconButton";
import { copyLink, toastError } from "../ui/Toasts";
import { useChat } from "./chat";
import { AddReaction, toggleReaction } from "./Reactions";

const QUICK_REACTIONS = ["👍", "❤️", "😂"];

interface Props {
  message: Message;
  canThread: boolean;
  onEdit(): void;
}

export function MessageActions({ message, canThread, onEdit }: Props) {
  const { me } = useSession();
  const { room, path, moderation, openThread } = useChat();
  const [deleting, setDeleting] = useState(false);
  const { offset, thread } = message;
  const mine = message.user === me;
  // Not awaited: while offline the deletion shows at once and waits in the outbox.
  const remove = () => void room.deleteMessage(offset).catch(toastError);

  return (
    <div className="message-actions">
      <span className="offset" title="This message's offset in the room's log">
        #{offset}
      </span>
      {QUICK_REACTIONS.map((emoji) => (
        <button
          key={emoji}
          type="button"
          className="icon-button"
          aria-label={`React with ${emoji}`}
          onClick={() => toggleReaction(room, message, emoji)}
        >
          {emoji}
        </button>
      ))}
      <AddReaction message={message} label="Add reaction" aria-keyshortcuts="R" />
      {canThread && (
        <IconButton
          label="Reply in thread"
          icon={MessageSquareText}
          aria-keyshortcuts="T"
          onClick={() => openThread(offset)}
        />
      )}
      <IconButton
        label="Copy link"
        icon={Link2}
        aria-keyshortcuts="L"
        onClick={() => copyLink(spotPath(path, { thread, message: offset }))}
      />
      {mine && <IconButton label="Edit" icon={Pencil} aria-keyshortcuts="E" onClick={onEdit} />}
      {(mine || moderation) && (
        <IconButton
          label="Delete"
          icon={Trash2}
          className="danger"
          aria-keyshortcuts="Delete"
          onClick={() => setDeleting(true)}
        />
      )}
      {moderation?.canBan(message.user) && (
        <IconButton
          label="Ban author"
          icon={Ban}
          className="danger"
          onClick={() => moderation.ban(message.user)}
        />
      )}
      {deleting && (
        <Confirm
          title="Delete this message?"
          action="Delete"
          onConfirm={remove}
          onClose={() => setDeleting(false)}
        >
          It will be removed for everyone, and can't be brought back.
        </Confirm>
      )}
    </div>
  );
}
