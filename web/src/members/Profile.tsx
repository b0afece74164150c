import { MessageCircle } from "lucide-react";
import type { ReactNode } from "react";
import { isPerson, nameOf } from "../lib/names";
import { useOpenDirect } from "../navigation/useOpenDirect";
import { useSession } from "../session/session";
import { Avatar, hueOf } from "../ui/Avatar";
import { MenuItem } from "../ui/Popover";
import { useWorkspace } from "../workspace/workspace";

interface Props {
  user: string;
  role?: string;
  onDone(): void;
  /** More items for its menu. */
  children?: ReactNode;
}

export function Profile({ user, role, onDone, children }: Props) {
  const { me } = useSession();
  const online = useWorkspace().online.has(user);
  const openDirect = useOpenDirect();
  function message() {
    onDone();
    void openDirect(user);
  }

  return (
    <div className="profile" style={hueOf(user)}>
      <header>
        <Avatar user={user} size="large" online={isPerson(user) ? online : undefined} />
        <h2>
          <bdi>{nameOf(user)}</bdi>
        </h2>
        <p>
          {role ?? (online ? "online" : "offline")}
          {user === me && " · you"}
        </p>
      </header>
      <div className="menu">
        {user !== me && isPerson(user) && (
          <MenuItem icon={MessageCircle} onClick={message}>
            Send a direct message
          </MenuItem>
        )}
        {children}
      </div>
    </div>
  );
}
