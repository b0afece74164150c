import { CheckCheck, ChevronDown, LogOut, UserPlus } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { isolate, LOBBY } from "../lib/names";
import { serverPath } from "../lib/routes";
import { useSession } from "../session/session";
import { Confirm } from "../ui/Dialog";
import { MenuItem, Popover } from "../ui/Popover";
import { copyLink, toastError } from "../ui/Toasts";
import type { Server } from "../workspace/workspace";

export function ServerMenu({ server }: { server: Server }) {
  const { backend, client } = useSession();
  const [, navigate] = useLocation();
  const [open, setOpen] = useState(false);
  const [leaving, setLeaving] = useState(false);
  const choose = (action: () => unknown) => () => {
    setOpen(false);
    action();
  };

  function markRead() {
    for (const { room, entry } of server.channels) {
      if (entry.unread) client.room(room).markRead(entry.head).catch(toastError);
    }
  }
  async function leave() {
    await backend.leave(server.id);
    navigate("/");
  }

  return (
    <>
      <Popover
        label="Server menu"
        placement="bottom"
        open={open}
        onOpenChange={setOpen}
        trigger={(props) => (
          <button type="button" className="bar server-name" {...props}>
            <bdi>{server.name}</bdi>
            <ChevronDown size={18} />
          </button>
        )}
      >
        <div className="menu">
          <MenuItem icon={UserPlus} onClick={choose(() => copyLink(serverPath(server.id)))}>
            Copy invite link
          </MenuItem>
          <MenuItem icon={CheckCheck} onClick={choose(markRead)}>
            Mark all as read
          </MenuItem>
          {server.id !== LOBBY && server.role && server.role !== "owner" && (
            <MenuItem danger icon={LogOut} onClick={choose(() => setLeaving(true))}>
              Leave server
            </MenuItem>
          )}
        </div>
      </Popover>
      {leaving && (
        <Confirm
          title={`Leave ${isolate(server.name)}?`}
          action="Leave"
          onConfirm={leave}
          onClose={() => setLeaving(false)}
        >
          Your messages stay, and you can join again at any time.
        </Confirm>
      )}
    </>
  );
}
