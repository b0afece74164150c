import { MessagesSquare } from "lucide-react";
import { Conversation } from "../conversation/Conversation";
import { directRoom, isolate, nameOf } from "../lib/names";
import { useSession } from "../session/session";
import { Avatar } from "../ui/Avatar";
import { Notice } from "../ui/Notice";
import { Pane } from "./Pane";
import { useWorkspace } from "./workspace";

export function DirectPage({ id, onSearch }: { id?: string; onSearch(): void }) {
  const { me } = useSession();
  const { directs, online } = useWorkspace();
  const direct = directs.find(({ room }) => id && room === directRoom(id));

  if (!direct) {
    return (
      <Pane title="Direct messages" icon={<MessagesSquare size={20} />}>
        <Notice
          art={<MessagesSquare size={30} />}
          title={id ? "This conversation isn't yours" : "Just the two of you"}
          text="A direct message can be read only by the two people in it."
        >
          <button type="button" className="button primary" onClick={onSearch}>
            Find someone
          </button>
        </Notice>
      </Pane>
    );
  }
  const { peer, room, entry, path } = direct;
  const name = isolate(nameOf(peer));
  return (
    <Pane
      title={nameOf(peer)}
      icon={<Avatar user={peer} size="small" online={online.has(peer)} />}
      header={<p className="topic">{online.has(peer) ? "Online" : "Offline"}</p>}
    >
      <Conversation
        key={room}
        entry={entry}
        path={path}
        label={`@${name}`}
        people={[peer, me]}
        intro={{
          art: <Avatar user={peer} size="large" />,
          title: name,
          text: `This is the start of your direct messages with ${name}.`,
        }}
      />
    </Pane>
  );
}
