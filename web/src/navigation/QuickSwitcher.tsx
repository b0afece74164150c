import { Hash } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { LOBBY, nameOf } from "../lib/names";
import { search } from "../lib/text";
import { useSession } from "../session/session";
import { Avatar } from "../ui/Avatar";
import { Dialog } from "../ui/Dialog";
import { Options, useOptions } from "../ui/Options";
import { useRoster } from "../workspace/useRoster";
import { useWorkspace } from "../workspace/workspace";
import { useOpenDirect } from "./useOpenDirect";

const MAX_RESULTS = 8;

interface Destination {
  key: string;
  name: string;
  detail: string;
  icon: ReactNode;
  go(): unknown;
}

function useDestinations(): { channels: Destination[]; people: Destination[] } {
  const { me } = useSession();
  const { servers, online } = useWorkspace();
  const everyone = useRoster(LOBBY) ?? [];
  const [, navigate] = useLocation();
  const openDirect = useOpenDirect();
  return {
    channels: servers.flatMap((server) =>
      server.channels.map(({ room, name, path }) => ({
        key: room,
        name,
        detail: server.name,
        icon: <Hash size={18} />,
        go: () => navigate(path),
      })),
    ),
    people: everyone
      .filter(({ user, role }) => user !== me && role !== "banned")
      .map(({ user }) => ({
        key: `@${user}`,
        name: nameOf(user),
        detail: online.has(user) ? "Online" : "Offline",
        icon: <Avatar user={user} size="small" />,
        go: () => openDirect(user),
      })),
  };
}

interface Props {
  peopleOnly?: boolean;
  onClose(): void;
  onNavigate?(): void;
}

export function QuickSwitcher({ peopleOnly, onClose, onNavigate }: Props) {
  const { channels, people } = useDestinations();
  const [query, setQuery] = useState("");
  const candidates = peopleOnly ? people : [...channels, ...people];
  const options = search(candidates, query.trim().replace(/^[#@]/, ""), ({ name }) => name)
    .slice(0, MAX_RESULTS)
    .map(({ key, name, detail, icon, go }) => ({
      key,
      content: (
        <>
          {icon}
          <bdi>{name}</bdi>
          <small dir="auto">{detail}</small>
        </>
      ),
      choose() {
        onClose();
        onNavigate?.();
        go();
      },
    }));
  const list = useOptions(options);
  const prompt = peopleOnly ? "Find a person" : "Find a channel or a person";

  return (
    <Dialog title={peopleOnly ? "New direct message" : "Go to"} onClose={onClose}>
      <input
        className="input"
        dir="auto"
        aria-label={prompt}
        placeholder={prompt}
        value={query}
        onChange={(event) => setQuery(event.target.value)}
        onKeyDown={list.onKeyDown}
        {...list.fieldProps}
      />
      <Options label="Results" options={options} state={list} />
      {!options.length && <p>{query ? "Nothing has that name." : "Nobody else has signed in yet."}</p>}
    </Dialog>
  );
}
