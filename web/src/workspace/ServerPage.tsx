import { Compass, Hash, Users } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { Link, Redirect, useLocation, useSearch } from "wouter";
import { Conversation } from "../conversation/Conversation";
import { isolate, isPerson, nameOf } from "../lib/names";
import { readSpot } from "../lib/routes";
import { inTab } from "../lib/stored";
import { MemberList } from "../members/MemberList";
import { Sanction } from "../members/Sanction";
import { ServerIcon } from "../navigation/ServerIcon";
import { useSession } from "../session/session";
import { Form } from "../ui/Form";
import { IconButton } from "../ui/IconButton";
import { Notice } from "../ui/Notice";
import { Pane } from "./Pane";
import { useRoster } from "./useRoster";
import { canModerate, outranks, type Server } from "./workspace";

const ROOM_FOR_MEMBERS = "(min-width: 1101px)";

export function ServerPage({ server, channel }: { server?: Server; channel?: string }) {
  if (!server) return <Missing what="server" />;
  if (!server.role) return <Invitation server={server} />;
  return <JoinedServer server={server} channelName={channel} />;
}

function JoinedServer({ server, channelName }: { server: Server; channelName?: string }) {
  const roster = useRoster(server.id);
  const [showMembers, setShowMembers] = useState(() => matchMedia(ROOM_FOR_MEMBERS).matches);
  const channel = server.channels.find(({ name }) => name === channelName);
  const [, navigate] = useLocation();
  const inThread = readSpot(useSearch()).thread !== undefined;
  const people = useMemo(
    () => roster?.flatMap(({ user, role }) => (role === "banned" ? [] : user)) ?? [],
    [roster],
  );
  const [banning, setBanning] = useState<string>();
  const moderation = useMemo(() => {
    if (!canModerate(server.role)) return;
    const canBan = (user: string) => {
      const role = roster?.find((person) => person.user === user)?.role;
      return !!roster && isPerson(user) && role !== "banned" && outranks(server.role, role);
    };
    return { canBan, ban: setBanning };
  }, [server.role, roster]);
  const opened = channel?.name;
  useEffect(() => {
    if (opened) inTab(`channel:${server.id}`).set(opened);
  }, [server.id, opened]);

  if (!channel) {
    const last = inTab(`channel:${server.id}`).get();
    const fallback = server.channels.find(({ name }) => name === last) ?? server.channels[0];
    return fallback && !channelName ? <Redirect to={fallback.path} replace /> : <Missing what="channel" />;
  }
  // The list and a thread share one place.
  const toggleMembers = () => {
    setShowMembers(inThread || !showMembers);
    if (inThread) navigate(channel.path);
  };
  const header = (
    <>
      {channel.topic && (
        <p className="topic">
          <bdi>{channel.topic}</bdi>
        </p>
      )}
      <IconButton
        label="Member list"
        icon={Users}
        className="bar-end"
        aria-pressed={showMembers && !inThread}
        onClick={toggleMembers}
      />
    </>
  );
  return (
    <Pane title={channel.name} icon={<Hash size={20} />} header={header}>
      <Conversation
        key={channel.room}
        entry={channel.entry}
        path={channel.path}
        label={`#${isolate(channel.name)}`}
        people={people}
        moderation={moderation}
        intro={{
          art: <Hash size={30} />,
          title: `Welcome to #${isolate(channel.name)}`,
          text: channel.topic || "This is the start of the channel.",
        }}
        aside={
          showMembers && (
            <>
              <button
                type="button"
                className="members-scrim"
                aria-label="Close member list"
                onClick={toggleMembers}
              />
              <MemberList server={server} roster={roster} />
            </>
          )
        }
      />
      {banning && <Sanction ban server={server} user={banning} onClose={() => setBanning(undefined)} />}
    </Pane>
  );
}

function Invitation({ server }: { server: Server }) {
  const { backend } = useSession();
  const maker = server.owner ? ` It was made by ${isolate(nameOf(server.owner))}.` : "";
  return (
    <Pane title={server.name}>
      <Notice
        art={<ServerIcon server={server} />}
        title={<bdi>{server.name}</bdi>}
        text={`You aren't a member of this server.${maker}`}
      >
        <Form key={server.id} submitLabel="Join server" onSubmit={() => backend.join(server.id)} />
      </Notice>
    </Pane>
  );
}

function Missing({ what }: { what: string }) {
  return (
    <Pane title="Not found">
      <Notice art={<Compass size={30} />} title={`There is no such ${what}`} text="The link may be mistyped.">
        <Link className="button" href="/">
          Go back to Roomlog
        </Link>
      </Notice>
    </Pane>
  );
}
