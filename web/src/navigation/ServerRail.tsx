import "./navigation.css";
import { Compass, MessagesSquare, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { DIRECTS, serverPath } from "../lib/routes";
import { Badge } from "../ui/Badge";
import { IconButton } from "../ui/IconButton";
import { type Counts, total, useWorkspace, withCounts } from "../workspace/workspace";
import { CreateServer, ExploreServers } from "./ServerDialogs";
import { ServerIcon } from "./ServerIcon";

export function ServerRail({ current, onNavigate }: { current: string; onNavigate(): void }) {
  const { servers, directs } = useWorkspace();
  const [dialog, setDialog] = useState<"create" | "explore">();
  const closeDialog = () => setDialog(undefined);
  const direct = total(directs);

  const link = (id: string, name: string, label: string, counts: Counts, icon: ReactNode) => (
    <Link
      key={id}
      href={serverPath(id)}
      className="rail-link"
      title={name}
      aria-label={label}
      aria-current={id === current ? "true" : undefined}
      data-unread={counts.unread > 0}
    >
      {icon}
      <Badge count={counts.urgent} />
    </Link>
  );

  return (
    <nav className="rail" aria-label="Servers">
      {link(
        DIRECTS,
        "Direct messages",
        withCounts("Direct messages", direct.unread),
        direct,
        <span className="rail-icon">
          <MessagesSquare size={22} />
        </span>,
      )}
      <hr />
      {servers
        .filter(({ role }) => role)
        .map((server) => {
          const label = withCounts(server.name, server.unread, server.urgent);
          return link(server.id, server.name, label, server, <ServerIcon server={server} />);
        })}
      <IconButton
        label="Create a server"
        icon={Plus}
        className="rail-icon"
        onClick={() => setDialog("create")}
      />
      <IconButton
        label="Explore servers"
        icon={Compass}
        className="rail-icon"
        onClick={() => setDialog("explore")}
      />
      {dialog === "create" && <CreateServer onClose={closeDialog} onNavigate={onNavigate} />}
      {dialog === "explore" && <ExploreServers onClose={closeDialog} onNavigate={onNavigate} />}
    </nav>
  );
}
